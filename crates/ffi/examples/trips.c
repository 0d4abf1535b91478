// Prints the dear trips of a file, writes them to another, and validates that:
//
//   trips testdata/trips.parquet dear.parquet

#include <inttypes.h>
#include <stdio.h>

#include "lath.h"

static int fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

// A schema on the stack has nothing to free.
static void keep(struct ArrowSchema *schema) { schema->release = NULL; }

static bool is_null(const struct ArrowArray *column, int64_t row) {
  const uint8_t *validity = column->buffers[0];
  return validity && !(validity[row / 8] >> row % 8 & 1);
}

// The filter lets no null fare through. What lath gives always has an offset of 0.
static void print_batch(const struct ArrowArray *batch) {
  const struct ArrowArray *drivers = batch->children[0];
  const int32_t *offsets = drivers->buffers[1];
  const char *text = drivers->buffers[2];
  const double *fares = batch->children[1]->buffers[1];
  for (int64_t row = 0; row < batch->length; row++) {
    if (is_null(drivers, row)) {
      printf("%.2f by nobody\n", fares[row]);
    } else {
      printf("%.2f by %.*s\n", fares[row], offsets[row + 1] - offsets[row], text + offsets[row]);
    }
  }
}

static int print_trips(const LathFile *file, const LathScanOptions *scan) {
  struct ArrowArrayStream stream;
  if (lath_scan(file, scan, &stream) != LATH_OK) return fail(lath_last_error());

  struct ArrowArray batch;
  int status;
  while ((status = stream.get_next(&stream, &batch)) == 0 && batch.release) {
    print_batch(&batch);
    batch.release(&batch);
  }
  if (status != 0) fail(stream.get_last_error(&stream));
  stream.release(&stream);
  return status != 0;
}

static int copy_trips(const LathFile *file, const LathScanOptions *scan, const char *path) {
  struct ArrowArrayStream stream;
  LathWriteOptions write = {.codec = "zstd"};
  LathValidateOptions validate = {.deep = true};
  if (lath_scan(file, scan, &stream) || lath_write(path, &stream, &write) || lath_validate(path, &validate)) {
    return fail(lath_last_error());
  }
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 3) return fail("usage: trips INPUT OUTPUT");

  LathFile *file;
  if (lath_open(argv[1], NULL, &file) != LATH_OK) return fail(lath_last_error());

  LathFileInfo info;
  if (lath_file_info(file, &info) == LATH_OK) printf("%" PRIu64 " rows\n%s", info.rows, info.schema);

  const char *columns[] = {"driver", "fare"};
  LathScanOptions scan = {.columns = columns, .column_count = 2, .filter = "fare > 50"};
  // print_batch relies on these types, whatever the file stores.
  struct ArrowSchema driver = {.format = "u", .name = "driver", .flags = ARROW_FLAG_NULLABLE, .release = keep};
  struct ArrowSchema fare = {.format = "g", .name = "fare", .release = keep};
  struct ArrowSchema *fields[] = {&driver, &fare};
  struct ArrowSchema schema = {.format = "+s", .n_children = 2, .children = fields, .release = keep};
  scan.requested_schema = &schema;

  int failed = print_trips(file, &scan) || copy_trips(file, &scan, argv[2]);
  lath_close(file);
  return failed;
}
