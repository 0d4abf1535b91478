// Tests the C library as a caller sees it. tests/run builds it and runs it under valgrind, in an empty folder.

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lath.h"

#define CHECK(condition) \
  ((condition) ? (void)0 : (printf("line %d: %s\n%s\n", __LINE__, #condition, lath_last_error()), exit(1)))
#define OK(call) CHECK((call) == LATH_OK)
#define FAILS(call, status, text) CHECK((call) == (status) && strstr(lath_last_error(), text))

static const char *trips, *frame;
static int released;

static void keep_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void keep_array(struct ArrowArray *array) { array->release = NULL; }

static void count_array(struct ArrowArray *array) {
  released++;
  array->release = NULL;
}

static void free_and_count(void *memory) {
  released++;
  free(memory);
}

typedef struct {
  char *data;
  size_t size;
} Memory;

static int gather(void *context, const void *data, size_t size) {
  Memory *memory = context;
  memory->data = realloc(memory->data, memory->size + size + 1);
  memcpy(memory->data + memory->size, data, size);
  memory->size += size;
  return 0;
}

static struct ArrowSchema type(const char *format) {
  return (struct ArrowSchema){.format = format, .name = "x", .flags = ARROW_FLAG_NULLABLE, .release = keep_schema};
}

static struct ArrowArray array(int64_t length, int64_t count, const void **buffers) {
  return (struct ArrowArray){
      .length = length, .null_count = -1, .n_buffers = count, .buffers = buffers, .release = keep_array};
}

// Writes a file of one column to memory. Whatever happens, the batch must be released once.
static LathStatus write_column(struct ArrowSchema field, struct ArrowArray column, Memory *memory) {
  struct ArrowSchema schema = type("+s"), *fields = &field;
  struct ArrowArray batch = array(column.length, 1, (const void *[]){NULL}), *columns = &column;
  schema.n_children = batch.n_children = 1;
  schema.children = &fields;
  batch.children = &columns;
  batch.release = count_array;
  LathWriter *writer;
  LathWriteOptions options = {.bloom_filters = (const char *[]){"x"}, .bloom_filter_count = 1};
  LathStatus status = lath_writer_open_sink(gather, memory, &schema, &options, &writer);
  if (status != LATH_OK) return status;
  released = 0;
  status = lath_writer_write(writer, &batch);
  status == LATH_OK ? OK(lath_writer_finish(writer)) : lath_writer_abort(writer);
  CHECK(released == 1 && !batch.release);
  return status;
}

static LathStatus try_column(struct ArrowSchema field, struct ArrowArray column) {
  Memory memory = {0};
  LathStatus status = write_column(field, column, &memory);
  free(memory.data);
  return status;
}

// A file that holds "a value that is long", null and "Bo", from a slice of four rows.
static Memory names(void) {
  Memory memory = {0};
  const void *buffers[] = {"\x0b", (int32_t[]){0, 1, 21, 22, 24}, "-a value that is long\xff" "Bo"};
  struct ArrowArray column = array(3, 3, buffers);
  column.offset = 1;
  OK(write_column(type("u"), column, &memory));
  return memory;
}

static void *check_names_and_release(void *argument) {
  struct ArrowArray *column = argument;
  CHECK(column->length == 3 && column->null_count == 1 && *(const uint8_t *)column->buffers[0] == 5);
  CHECK(!memcmp(column->buffers[1], (int32_t[]){0, 20, 20, 22}, 16));
  CHECK(!memcmp(column->buffers[2], "a value that is longBo", 22));
  column->release(column);
  return NULL;
}

static void a_column_outlives_its_batch_stream_and_file(void) {
  Memory memory = names();
  LathFile *file;
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  released = 0;
  OK(lath_open_buffer(memory.data, memory.size, free_and_count, memory.data, NULL, &file));
  OK(lath_scan(file, NULL, &stream));
  lath_close(file);
  CHECK(released == 0 && stream.get_next(&stream, &batch) == 0);
  struct ArrowArray column = *batch.children[0];
  batch.children[0]->release = NULL;
  batch.release(&batch);
  CHECK(stream.get_next(&stream, &batch) == 0 && !batch.release);
  stream.release(&stream);
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, check_names_and_release, &column) && !pthread_join(thread, NULL));
  CHECK(released == 1 && !column.release && !stream.release);
}

static void a_copied_buffer_is_inspected(void) {
  Memory memory = names();
  LathFile *file;
  OK(lath_open_buffer(memory.data, memory.size, NULL, NULL, NULL, &file));
  free(memory.data);
  LathFileInfo info;
  LathLeafInfo leaf;
  LathRowGroupInfo group;
  LathChunkInfo chunk;
  LathPresence presence;
  OK(lath_file_info(file, &info) || lath_leaf_info(file, 0, &leaf) || lath_row_group_info(file, 0, &group));
  OK(lath_chunk_info(file, 0, 0, &chunk));
  CHECK(info.rows == 3 && info.leaves == 1 && info.file_size == memory.size && !strcmp(info.schema, "x: string\n"));
  CHECK(!strcmp(leaf.path, "x") && !strcmp(leaf.physical_type, "BYTE_ARRAY") && group.rows == 3);
  CHECK(!strcmp(chunk.codec, "SNAPPY") && chunk.null_count == 1 && !strcmp(chunk.min.data, "Bo") && chunk.max.size == 20);
  CHECK(lath_probe(file, 0, "x", "Bo", &presence) == LATH_OK && presence == LATH_MAYBE);
  CHECK(lath_probe(file, 0, "x", "Al", &presence) == LATH_OK && presence == LATH_ABSENT);
  FAILS(lath_leaf_info(file, 1, &leaf), LATH_USAGE, "no leaf 1");
  FAILS(lath_chunk_info(file, 1, 0, &chunk), LATH_USAGE, "no row group 1");
  FAILS(lath_probe(file, 1, "x", "Bo", &presence), LATH_USAGE, "no row group 1");
  lath_close(file);
}

static void bad_arrays_are_errors(void) {
  FAILS(try_column(type("u"), array(2, 3, (const void *[]){NULL, (int32_t[]){0, 2, 1}, "ab"})), LATH_VALUE, "row 1");
  FAILS(try_column(type("u"), array(1, 3, (const void *[]){NULL, (int32_t[]){-1, 1}, "ab"})), LATH_VALUE, "offsets");
  FAILS(try_column(type("u"), array(1, 3, (const void *[]){NULL, (int32_t[]){0, 1}, "\xff"})), LATH_VALUE, "UTF-8");
  FAILS(try_column(type("i"), array(1, 2, (const void *[]){NULL, NULL})), LATH_VALUE, "missing");
  FAILS(try_column(type("i"), array(1, 1, (const void *[]){NULL})), LATH_VALUE, "too few");
  FAILS(try_column(type("i"), array(-1, 2, (const void *[]){NULL, "1234"})), LATH_VALUE, "-1 rows");
  FAILS(try_column(type("+ud:0"), array(0, 0, NULL)), LATH_UNSUPPORTED, "column \"x\"");
  const void *views[] = {NULL, (int32_t[]){13, 0, 0, 8}, (char[16]){0}, (int64_t[]){16}};
  FAILS(try_column(type("vu"), array(1, 4, views)), LATH_VALUE, "view");

  struct ArrowSchema number = type("i"), *numbers = &number, list = type("+l"), indices = type("c");
  struct ArrowArray item = array(1, 2, (const void *[]){NULL, "1234"}), *items = &item;
  struct ArrowArray lists = array(1, 2, (const void *[]){NULL, (int32_t[]){0, 2}});
  list.n_children = lists.n_children = 1;
  list.children = &numbers;
  lists.children = &items;
  FAILS(try_column(list, lists), LATH_VALUE, "rows 0..2");
  struct ArrowArray entries = array(2, 2, (const void *[]){NULL, (int8_t[]){0, -1}});
  indices.dictionary = &number;
  entries.dictionary = &item;
  FAILS(try_column(indices, entries), LATH_VALUE, "row 1: index -1");
  list.children = (struct ArrowSchema *[]){&list};
  FAILS(try_column(list, lists), LATH_LIMIT, "deeper");
}

static void misaligned_numbers_are_read(void) {
  int64_t room[3] = {0}, values[] = {7, -9};
  Memory memory = {0};
  OK(write_column(type("l"), array(2, 2, (const void *[]){NULL, memcpy((char *)room + 1, values, 16)}), &memory));
  LathFile *file;
  LathChunkInfo chunk;
  OK(lath_open_buffer(memory.data, memory.size, free, memory.data, NULL, &file) || lath_chunk_info(file, 0, 0, &chunk));
  CHECK(!strcmp(chunk.min.data, "-9") && !strcmp(chunk.max.data, "7"));
  lath_close(file);
}

static void count_errors(void *context, const LathFinding *finding) {
  *(int *)context += finding->is_error && finding->row_group == 0 && !strcmp(finding->column, "x");
}

static void damage_is_reported(void) {
  Memory memory = names();
  int errors = 0;
  LathValidateOptions options = {.deep = true, .report = count_errors, .report_context = &errors};
  OK(lath_validate_buffer(memory.data, memory.size, NULL, NULL, &options));
  FAILS(lath_validate_buffer(memory.data, memory.size - 1, NULL, NULL, NULL), LATH_TRUNCATED, "");
  memory.data[40] ^= 1;
  FAILS(lath_validate_buffer(memory.data, memory.size, NULL, NULL, &options), LATH_CORRUPT, "column \"x\"");
  CHECK(errors > 0);

  LathFile *file;
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  OK(lath_open_buffer(memory.data, memory.size, free, memory.data, NULL, &file) || lath_scan(file, NULL, &stream));
  CHECK(stream.get_next(&stream, &batch) == EINVAL && stream.get_next(&stream, &batch) == EINVAL);
  CHECK(strstr(stream.get_last_error(&stream), "row group 0, column \"x\""));
  FAILS(lath_write("damaged.parquet", &stream, NULL), LATH_VALUE, "row group 0");
  CHECK(!stream.release && !fopen("damaged.parquet", "r"));
  lath_close(file);
}

static void bad_arguments_are_errors(void) {
  LathFile *file;
  struct ArrowArrayStream stream;
  FAILS(lath_open("missing.parquet", NULL, &file), LATH_IO, "missing.parquet");
  FAILS(lath_open(NULL, NULL, &file), LATH_USAGE, "path is NULL");
  FAILS(lath_open(trips, &(LathOpenOptions){.limits.footer_size = 10}, &file), LATH_LIMIT, "footer_size");
  released = 0;
  FAILS(lath_open_buffer("not a Parquet file", 18, free_and_count, NULL, NULL, &file), LATH_NOT_PARQUET, "");
  CHECK(released == 1 && !file);
  FAILS(lath_scan(NULL, NULL, &stream), LATH_USAGE, "file is NULL");
  OK(lath_open(trips, NULL, &file));
  FAILS(lath_scan(file, &(LathScanOptions){.filter = "tip >"}, &stream), LATH_USAGE, "");
  FAILS(lath_scan(file, &(LathScanOptions){.filter = "nothing > 1"}, &stream), LATH_SCHEMA, "nothing");
  FAILS(lath_scan(file, &(LathScanOptions){.strings = 4}, &stream), LATH_USAGE, "strings");
  CHECK(!stream.release);
  lath_close(file);
  lath_close(NULL);
}

static int refuse(void *context, const void *data, size_t size) {
  (void)context, (void)data, (void)size;
  return ENOSPC;
}

static void only_a_sound_writer_makes_a_file(void) {
  LathFile *file;
  LathWriter *writer;
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  struct ArrowArray batch, empty = array(1, 1, (const void *[]){NULL});
  OK(lath_open(trips, NULL, &file) || lath_scan(file, &(LathScanOptions){.first_row = 5, .row_count = 10}, &stream));
  CHECK(stream.get_schema(&stream, &schema) == 0 && stream.get_next(&stream, &batch) == 0 && batch.length == 10);
  OK(lath_writer_open("out.parquet", &schema, NULL, &writer));
  FAILS(lath_writer_write(writer, &empty), LATH_VALUE, "children");
  FAILS(lath_writer_finish(writer), LATH_USAGE, "failed before");
  CHECK(!fopen("out.parquet", "r"));
  OK(lath_writer_open_sink(refuse, NULL, &schema, NULL, &writer));
  FAILS(lath_writer_finish(writer), LATH_IO, "space");
  OK(lath_writer_open("out.parquet", &schema, NULL, &writer) || lath_writer_write(writer, &batch));
  OK(lath_writer_finish(writer));
  schema.release(&schema);
  stream.release(&stream);

  OK(lath_scan(file, NULL, &stream) || lath_write("out.parquet", &stream, &(LathWriteOptions){.append = true}));
  lath_close(file);
  LathFileInfo info;
  OK(lath_open("out.parquet", NULL, &file) || lath_file_info(file, &info));
  CHECK(info.rows == 210 && info.row_groups == 2);
  lath_close(file);
}

// The file has an ordered category, an integer, a duration and a time in Tokyo.
static void a_copy_keeps_what_pandas_meant(void) {
  LathFile *file;
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  OK(lath_open(frame, NULL, &file) || lath_scan(file, NULL, &stream) || lath_write("copy.parquet", &stream, NULL));
  lath_close(file);

  OK(lath_open("copy.parquet", NULL, &file) || lath_scan(file, NULL, &stream));
  CHECK(stream.get_schema(&stream, &schema) == 0);
  CHECK(schema.children[0]->dictionary && schema.children[0]->flags & ARROW_FLAG_DICTIONARY_ORDERED);
  CHECK(!strcmp(schema.children[2]->format, "tDu") && !strcmp(schema.children[3]->format, "tsu:Asia/Tokyo"));
  schema.release(&schema);
  stream.release(&stream);

  OK(lath_scan(file, &(LathScanOptions){.stored_types = true}, &stream));
  CHECK(stream.get_schema(&stream, &schema) == 0);
  CHECK(!strcmp(schema.children[0]->format, "u") && !strcmp(schema.children[2]->format, "l"));
  schema.release(&schema);
  stream.release(&stream);
  lath_close(file);
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  trips = argv[1];
  frame = argv[2];
  a_column_outlives_its_batch_stream_and_file();
  a_copied_buffer_is_inspected();
  bad_arrays_are_errors();
  misaligned_numbers_are_read();
  damage_is_reported();
  bad_arguments_are_errors();
  only_a_sound_writer_makes_a_file();
  a_copy_keeps_what_pandas_meant();
  printf("lath %s passed\n", lath_version());
}
