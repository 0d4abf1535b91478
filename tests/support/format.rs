//! The numbers and field names of parquet.thrift.

pub const PLAIN: i32 = 0;
pub const PLAIN_DICTIONARY: i32 = 2;
pub const RLE: i32 = 3;
pub const BIT_PACKED: i32 = 4;
pub const DELTA_BINARY_PACKED: i32 = 5;
pub const DELTA_LENGTH_BYTE_ARRAY: i32 = 6;
pub const DELTA_BYTE_ARRAY: i32 = 7;
pub const RLE_DICTIONARY: i32 = 8;
pub const BYTE_STREAM_SPLIT: i32 = 9;
pub const ALP: i32 = 10;

pub const UNCOMPRESSED: i32 = 0;
pub const SNAPPY: i32 = 1;
pub const GZIP: i32 = 2;
pub const LZO: i32 = 3;
pub const BROTLI: i32 = 4;
pub const LZ4: i32 = 5;
pub const ZSTD: i32 = 6;
pub const LZ4_RAW: i32 = 7;

pub const DATA_PAGE: i32 = 0;
pub const INDEX_PAGE: i32 = 1;
pub const DICTIONARY_PAGE: i32 = 2;
pub const DATA_PAGE_V2: i32 = 3;

/// A struct's fields in order of id, from 1. A field that holds structs is followed by their type.
fn fields(kind: &str) -> &'static str {
    match kind {
        "FileMetaData" => {
            "version schema:SchemaElement num_rows row_groups:RowGroup key_value_metadata:KeyValue created_by \
             column_orders:ColumnOrder encryption_algorithm footer_signing_key_metadata"
        }
        "SchemaElement" => {
            "type type_length repetition_type name num_children converted_type scale precision field_id \
             logicalType:LogicalType"
        }
        "LogicalType" => {
            "STRING MAP LIST ENUM DECIMAL:DecimalType DATE TIME:TimeType TIMESTAMP:TimeType reserved INTEGER:IntType \
             UNKNOWN JSON BSON UUID FLOAT16 VARIANT:VariantType GEOMETRY:GeoType GEOGRAPHY:GeoType FILE"
        }
        "DecimalType" => "scale precision",
        "TimeType" => "isAdjustedToUTC unit:TimeUnit",
        "TimeUnit" => "MILLIS MICROS NANOS",
        "IntType" => "bitWidth isSigned",
        "VariantType" => "specification_version",
        "GeoType" => "crs algorithm",
        "KeyValue" => "key value",
        "ColumnOrder" => "TYPE_ORDER IEEE_754_TOTAL_ORDER INT96_TIMESTAMP_ORDER",
        "RowGroup" => {
            "columns:ColumnChunk total_byte_size num_rows sorting_columns:SortingColumn file_offset \
             total_compressed_size ordinal"
        }
        "SortingColumn" => "column_idx descending nulls_first",
        "ColumnChunk" => {
            "file_path file_offset meta_data:ColumnMetaData offset_index_offset offset_index_length \
             column_index_offset column_index_length crypto_metadata encrypted_column_metadata"
        }
        "ColumnMetaData" => {
            "type encodings path_in_schema codec num_values total_uncompressed_size total_compressed_size \
             key_value_metadata:KeyValue data_page_offset index_page_offset dictionary_page_offset \
             statistics:Statistics encoding_stats:PageEncodingStats bloom_filter_offset bloom_filter_length \
             size_statistics:SizeStatistics geospatial_statistics"
        }
        "Statistics" => {
            "max min null_count distinct_count max_value min_value is_max_value_exact is_min_value_exact nan_count"
        }
        "PageEncodingStats" => "page_type encoding count",
        "SizeStatistics" => {
            "unencoded_byte_array_data_bytes repetition_level_histogram definition_level_histogram"
        }
        "PageHeader" => {
            "type uncompressed_page_size compressed_page_size crc data_page_header:DataPageHeader index_page_header \
             dictionary_page_header:DictionaryPageHeader data_page_header_v2:DataPageHeaderV2"
        }
        "DataPageHeader" => {
            "num_values encoding definition_level_encoding repetition_level_encoding statistics:Statistics"
        }
        "DictionaryPageHeader" => "num_values encoding is_sorted",
        "DataPageHeaderV2" => {
            "num_values num_nulls num_rows encoding definition_levels_byte_length repetition_levels_byte_length \
             is_compressed statistics:Statistics"
        }
        "OffsetIndex" => "page_locations:PageLocation unencoded_byte_array_data_bytes",
        "PageLocation" => "offset compressed_page_size first_row_index",
        "ColumnIndex" => {
            "null_pages min_values max_values boundary_order null_counts repetition_level_histograms \
             definition_level_histograms nan_counts"
        }
        "BloomFilterHeader" => "numBytes algorithm hash compression",
        _ => "",
    }
}

/// The id of a field, given by name or as a number.
pub fn field_id(kind: &str, name: &str) -> i16 {
    let position = fields(kind)
        .split(' ')
        .position(|field| field.split(':').next() == Some(name));
    position
        .map(|index| index as i16 + 1)
        .or(name.parse().ok())
        .unwrap_or_else(|| panic!("{kind} has no {name}"))
}

/// The struct type that a field holds, or "" if it has no named fields.
pub fn field_kind(kind: &str, id: i16) -> &'static str {
    let field = fields(kind).split(' ').nth((id as usize).wrapping_sub(1));
    field
        .and_then(|field| field.split_once(':'))
        .map_or("", |(_, kind)| kind)
}
