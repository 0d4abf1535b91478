// lath: read, write and validate Parquet files. Generated from the library's source; do not edit.
//
// - A function that can fail returns a LathStatus, and lath_last_error() then says what went wrong and where.
// - Options may be NULL, and a field that is zero has its default. Start from `= {0}`.
// - Text is UTF-8 and ends in a NUL. On Unix a path is any bytes. lath keeps no pointer to text or options.
// - Every pointer must be valid or NULL. NULL where something is needed is LATH_USAGE.
// - Batches cross as the Arrow C data and C stream interfaces. What lath gives outlives the LathFile that it came
//   from, and may be released on any thread.
// - A callback must return: no exception and no longjmp may pass through lath.

#ifndef LATH_H
#define LATH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

// A type. That of a batch has the format "+s" and one child for each column.
struct ArrowSchema {
  const char *format;
  const char *name;
  const char *metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema **children;
  struct ArrowSchema *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

// A batch, or one of its columns. buffers[0] has a set bit for each row that is not null, or is NULL if none is.
struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void **buffers;
  struct ArrowArray **children;
  struct ArrowArray *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

// Batches, one by one. The calls return 0 or an errno value. At the end, get_next gives an array with no `release`.
struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
  int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
};

#endif

// Text, binary and lists as the file's writer had them, if the file records that, and otherwise with 32-bit offsets.
#define LATH_STRINGS_AS_WRITTEN 0

// Text, binary and lists with 64-bit offsets.
#define LATH_STRINGS_LARGE 1

// Text and binary as views.
#define LATH_STRINGS_VIEWS 2

// Text, binary and lists with 32-bit offsets, which every Arrow consumer can compute with.
#define LATH_STRINGS_OFFSETS 3

// Nanoseconds, which reach from 1677 to 2262.
#define LATH_NANOS 0

// Microseconds.
#define LATH_MICROS 1

// Milliseconds.
#define LATH_MILLIS 2

// How a call ended.
typedef enum LathStatus {
  // It succeeded.
  LATH_OK = 0,
  // The storage, or a callback, failed.
  LATH_IO = 1,
  // The input is not a Parquet file.
  LATH_NOT_PARQUET = 2,
  // The input starts as Parquet, but its end is missing.
  LATH_TRUNCATED = 3,
  // The file or column is encrypted.
  LATH_ENCRYPTED = 4,
  // The input is damaged.
  LATH_CORRUPT = 5,
  // The input needs a codec, encoding or type that lath lacks.
  LATH_UNSUPPORTED = 6,
  // The input passes a limit.
  LATH_LIMIT = 7,
  // A column is unknown, or has another type.
  LATH_SCHEMA = 8,
  // A value does not fit its type.
  LATH_VALUE = 9,
  // An argument makes no sense.
  LATH_USAGE = 10,
  // A fault in lath itself.
  LATH_INTERNAL = 11,
} LathStatus;

// What a bloom filter says about a value.
typedef enum LathPresence {
  // The row group does not hold it.
  LATH_ABSENT = 0,
  // The row group may hold it.
  LATH_MAYBE = 1,
  // The chunk has no bloom filter.
  LATH_NO_FILTER = 2,
} LathPresence;

// An open Parquet file, of which only the footer has been read. Any number of threads may use it at once.
typedef struct LathFile LathFile;

// A file that is being written. One thread may use it at a time.
typedef struct LathWriter LathWriter;

// Bounds on what a file may make lath allocate. The defaults sit above real files.
typedef struct LathLimits {
  // The largest footer, page index or bloom filter, in bytes. Default: 1 GiB.
  size_t footer_size;
  // The largest page, stored or decompressed, in bytes. Default: 2 GiB.
  size_t page_size;
  // The deepest nesting of the schema and of a filter. Default: 128.
  size_t depth;
  // The most memory that one batch may fill. Default: 4 GiB or 1,000 times the file's size, whichever is more.
  uint64_t decoded_bytes;
} LathLimits;

// How to open a file.
typedef struct LathOpenOptions {
  struct LathLimits limits;
  // Does not check pages against their checksums.
  bool skip_checksums;
} LathOpenOptions;

// Called once, on any thread, when lath needs a buffer no more.
typedef void (*LathRelease)(void *context);

// A file as a whole. Here and below, text belongs to the file, and stays until that is closed.
typedef struct LathFileInfo {
  uint64_t rows;
  size_t row_groups;
  // The number of primitive columns that store the file's columns.
  size_t leaves;
  // The number of entries of key-value metadata.
  size_t key_values;
  uint64_t file_size;
  size_t footer_size;
  // The program that wrote the file, or "".
  const char *created_by;
  // The columns as an indented tree, for people to read.
  const char *schema;
} LathFileInfo;

// One primitive column.
typedef struct LathLeafInfo {
  // Its names from the root down, joined with dots.
  const char *path;
  // What its values mean, such as "decimal(9, 2)".
  const char *logical_type;
  // How they are stored, such as "INT32".
  const char *physical_type;
  uint8_t max_definition_level;
  uint8_t max_repetition_level;
} LathLeafInfo;

// One row group.
typedef struct LathRowGroupInfo {
  // The number of rows before it in the file.
  uint64_t first_row;
  uint64_t rows;
} LathRowGroupInfo;

// Bytes that may hold a NUL, and have one more after them. `data` is NULL if there are none.
typedef struct LathBytes {
  const char *data;
  size_t size;
} LathBytes;

// The part of one leaf that lies in one row group.
typedef struct LathChunkInfo {
  // Such as "ZSTD".
  const char *codec;
  // Such as "PLAIN,RLE,RLE_DICTIONARY".
  const char *encodings;
  // The number of values, counting nulls and empty lists.
  uint64_t values;
  // Where its pages start in the file.
  uint64_t offset;
  uint64_t compressed_size;
  uint64_t uncompressed_size;
  bool has_bloom_filter;
  bool has_page_index;
  // The number of nulls, or -1 if the writer does not say.
  int64_t null_count;
  // A bound from below, if there is one that can be trusted: the bytes of text or binary, and otherwise as text.
  struct LathBytes min;
  // A bound from above.
  struct LathBytes max;
} LathChunkInfo;

// One entry of a file's metadata.
typedef struct LathKeyValue {
  struct LathBytes key;
  struct LathBytes value;
} LathKeyValue;

// Which columns and rows to read, and as what.
typedef struct LathScanOptions {
  // The columns to read, in order. "a.b" is a field of a struct. Default: all.
  const char *const *columns;
  size_t column_count;
  // Gives only the rows for which this is true, such as "fare > 50 and city in ('Oslo', 'Lima')".
  const char *filter;
  // The row groups to read. Default: all.
  const size_t *row_groups;
  size_t row_group_count;
  // The first row to read, counted from the start of the file.
  uint64_t first_row;
  // The number of rows to read from there, before the filter. Default: all.
  uint64_t row_count;
  // The most rows in a batch. Default: 8,192.
  size_t batch_rows;
  // The most bytes of values in a batch of more than one row. Default: 8 MiB, or 16 KiB a leaf if that is more.
  size_t batch_bytes;
  // The most threads to use, counting the one that calls get_next. Default: one for each core.
  size_t threads;
  // LATH_STRINGS_AS_WRITTEN, LATH_STRINGS_OFFSETS, LATH_STRINGS_LARGE or LATH_STRINGS_VIEWS.
  int strings;
  // The unit of INT96 timestamps: LATH_NANOS, LATH_MICROS or LATH_MILLIS. A value that does not fit is an error.
  int int96_unit;
  // Reads text as binary, so that values that are not UTF-8 are no error.
  bool text_as_binary;
  // Gives the types that Parquet stores, and not the dictionaries, durations, zones, fixed-size lists and extension
  // types that the file's writer had.
  bool stored_types;
  // The exact Arrow types to give the columns. A value that would change is an error. It stays the caller's.
  const struct ArrowSchema *requested_schema;
} LathScanOptions;

// One thing that is wrong with a file. It and its text last only for the call that it is passed to.
typedef struct LathFinding {
  // Whether it makes the file invalid. If not, it is a warning.
  bool is_error;
  // Its broad cause.
  enum LathStatus kind;
  // What is wrong, without the place.
  const char *message;
  // The column's dotted path, or NULL.
  const char *column;
  // The row group, or -1.
  int64_t row_group;
  // The data page within its chunk, or -1.
  int64_t page;
  // The offset in the file, or -1.
  int64_t byte;
} LathFinding;

// How closely to check a file.
typedef struct LathValidateOptions {
  // Also decodes every page, and checks checksums, UTF-8, statistics and indexes against the data.
  bool deep;
  // The most threads that a deep check uses. Default: one for each core.
  size_t threads;
  struct LathLimits limits;
  // Called for each finding, on the caller's thread.
  void (*report)(void *context, const struct LathFinding *finding);
  void *report_context;
} LathValidateOptions;

// How to write a file. The metadata of the Arrow schema becomes the file's.
typedef struct LathWriteOptions {
  // "none", "snappy", "zstd", "gzip", "lz4" or "brotli". Default: "snappy".
  const char *codec;
  // The codec's level. Default: 3 for zstd, 6 for gzip and 4 for brotli.
  int level;
  // Gives each chunk the smallest of the modern encodings, which older readers lack.
  bool compact;
  // Writes version 2 data pages.
  bool v2_pages;
  // Adds row groups to the file at the path, which must have the same columns, instead of replacing it.
  bool append;
  // The most rows in a row group. Default: 1,048,576.
  size_t row_group_rows;
  // The most bytes of values in a row group, which bounds the writer's memory. Default: 256 MiB.
  size_t row_group_bytes;
  // The most rows in a page. Default: 16,384.
  size_t page_rows;
  // The columns that get bloom filters.
  const char *const *bloom_filters;
  size_t bloom_filter_count;
  // The share of absent values that a bloom filter may let through. Default: 0.01.
  double bloom_filter_rate;
  // Records and checks that the rows are in this order, such as "fare desc nulls first". It does not sort.
  const char *const *sorted_by;
  size_t sorted_by_count;
  // The most threads to use, counting the caller's. Default: one for each core.
  size_t threads;
} LathWriteOptions;

// Takes the next `size` bytes of a file, all of them. It returns 0, or an errno value to fail. It is called only on
// the thread that is calling lath.
typedef int (*LathSink)(void *context, const void *data, size_t size);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The version of the library, such as "0.1.0". The structs in this header may change with its first two numbers.
const char *lath_version(void);

// Opens the file at `path`. After a failure, `*out` is NULL.
enum LathStatus lath_open(const char *path, const struct LathOpenOptions *options, struct LathFile **out);

// Opens a file in memory. After a failure, `*out` is NULL.
//
// If `release` is NULL, the bytes are copied. Otherwise they must stay unchanged until lath calls `release(context)`,
// which it does once the file is closed and its streams and arrays are released, or before it returns a failure.
enum LathStatus lath_open_buffer(const void *data,
                                 size_t size,
                                 LathRelease release,
                                 void *context,
                                 const struct LathOpenOptions *options,
                                 struct LathFile **out);

// Closes a file, or does nothing with NULL. Its streams and arrays stay usable.
void lath_close(struct LathFile *file);

// Describes the file.
enum LathStatus lath_file_info(const struct LathFile *file, struct LathFileInfo *out);

// Describes a leaf. Leaves, row groups and entries count from 0.
enum LathStatus lath_leaf_info(const struct LathFile *file, size_t leaf, struct LathLeafInfo *out);

// Describes a row group.
enum LathStatus lath_row_group_info(const struct LathFile *file, size_t row_group, struct LathRowGroupInfo *out);

// Describes a chunk, with its statistics.
enum LathStatus lath_chunk_info(const struct LathFile *file, size_t row_group, size_t leaf, struct LathChunkInfo *out);

// Gives an entry of the file's metadata.
enum LathStatus lath_key_value(const struct LathFile *file, size_t entry, struct LathKeyValue *out);

// Asks a column's bloom filter in one row group about `value`, which is text that is read as the column's type.
enum LathStatus lath_probe(const struct LathFile *file,
                           size_t row_group,
                           const char *column,
                           const char *value,
                           enum LathPresence *out);

// Starts to read the file. The caller must release the stream; after a failure there is nothing to release.
//
// The stream's get_schema gives the columns' Arrow types, and reads no data. Batches come in file order, and none is
// empty. An error in the data comes from get_next, with its message in the stream's get_last_error.
enum LathStatus lath_scan(const struct LathFile *file,
                          const struct LathScanOptions *options,
                          struct ArrowArrayStream *out);

// The message of the last call that failed on this thread, or "". It stays until another fails there.
const char *lath_last_error(void);

// Checks the file at `path`. The status is LATH_OK if it is valid, LATH_IO if it cannot be read, and otherwise the
// kind of its first error, which lath_last_error() then describes.
enum LathStatus lath_validate(const char *path, const struct LathValidateOptions *options);

// The same for a file in memory, which is taken as lath_open_buffer takes it.
enum LathStatus lath_validate_buffer(const void *data,
                                     size_t size,
                                     LathRelease release,
                                     void *context,
                                     const struct LathValidateOptions *options);

// Writes all of `stream` to `path`, which keeps what it had unless all goes well. The stream is released either way.
enum LathStatus lath_write(const char *path, struct ArrowArrayStream *stream, const struct LathWriteOptions *options);

// Starts a file that will replace whatever is at `path`. `schema` is a struct of columns, and stays the caller's.
// After a failure, `*out` is NULL.
enum LathStatus lath_writer_open(const char *path,
                                 const struct ArrowSchema *schema,
                                 const struct LathWriteOptions *options,
                                 struct LathWriter **out);

// The same for a file whose bytes go to `sink`, in order.
enum LathStatus lath_writer_open_sink(LathSink sink,
                                      void *context,
                                      const struct ArrowSchema *schema,
                                      const struct LathWriteOptions *options,
                                      struct LathWriter **out);

// Adds the rows of `array`, which has the writer's schema. Offsets, indices and UTF-8 are checked. After a failure the
// writer makes no file.
//
// lath takes the array over, even if it fails. The array's memory must stay unchanged until lath releases it, which it
// may do after this call and on any thread.
enum LathStatus lath_writer_write(struct LathWriter *writer, struct ArrowArray *array);

// Completes the file and puts it in place. The writer is freed, even if this fails.
enum LathStatus lath_writer_finish(struct LathWriter *writer);

// Frees the writer without making the file, or does nothing with NULL. A path keeps what it had.
void lath_writer_abort(struct LathWriter *writer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LATH_H */
