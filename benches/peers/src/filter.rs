//! Filters on a range of an INT64 column, with all that arrow-rs offers: statistics, blooms, page index and row filter.

use arrow_arith::boolean::and;
use arrow_array::{ArrayRef, BooleanArray, Int64Array};
use arrow_ord::cmp::{gt_eq, lt_eq};
use arrow_schema::ArrowError;
use arrow_select::filter::filter_record_batch;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowPredicateFn, ArrowReaderMetadata, RowFilter, RowSelection,
};
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetStatisticsPolicy};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::Statistics;

use crate::read::{Builder, Source, options, run_tasks};
use crate::worker::{Report, Request, Result};

#[derive(Clone, Copy)]
struct Between {
    column: usize,
    min: i64,
    max: i64,
}

impl Between {
    fn evaluate(self, values: &ArrayRef) -> std::result::Result<BooleanArray, ArrowError> {
        and(
            &gt_eq(values, &Int64Array::new_scalar(self.min))?,
            &lt_eq(values, &Int64Array::new_scalar(self.max))?,
        )
    }

    fn overlaps(self, min: Option<&i64>, max: Option<&i64>) -> bool {
        min.is_none_or(|&min| min <= self.max) && max.is_none_or(|&max| max >= self.min)
    }

    fn may_match(self, builder: &Builder, row_group: usize) -> Result<bool> {
        if let Some(Statistics::Int64(bounds)) = builder
            .metadata()
            .row_group(row_group)
            .column(self.column)
            .statistics()
            && !self.overlaps(bounds.min_opt(), bounds.max_opt())
        {
            return Ok(false);
        }
        if self.min != self.max {
            return Ok(true);
        }
        Ok(builder
            .get_row_group_column_bloom_filter(row_group, self.column)?
            .is_none_or(|bloom| bloom.check(&self.min)))
    }

    /// The rows of the pages whose bounds overlap the range, if the file has a page index.
    fn pages(self, metadata: &ParquetMetaData, row_group: usize) -> Option<RowSelection> {
        let index = metadata.page_index_for_row_group(row_group);
        let ColumnIndexMetaData::INT64(bounds) = index.column_index(self.column)? else {
            return None;
        };
        let pages = index.offset_index(self.column)?.page_locations();
        let rows = metadata.row_group(row_group).num_rows() as usize;
        let start = |page: usize| {
            pages
                .get(page)
                .map_or(rows, |page| page.first_row_index as usize)
        };
        let kept = (0..pages.len())
            .filter(|&page| self.overlaps(bounds.min_value(page), bounds.max_value(page)));
        Some(RowSelection::from_consecutive_ranges(
            kept.map(|page| start(page)..start(page + 1)),
            rows,
        ))
    }
}

pub fn filter(request: &Request) -> Result<Report> {
    let (pushdown, indexed) = (
        request.get("pushdown", true)?,
        request.get("page-index", true)?,
    );
    request.time_read(|digest| {
        let source = Source::open(request)?;
        let options = options(request)
            .with_column_stats_policy(ParquetStatisticsPolicy::KeepAll)
            .with_page_index_policy(if indexed {
                PageIndexPolicy::Optional
            } else {
                PageIndexPolicy::Skip
            });
        let metadata = ArrowReaderMetadata::load(&source, options)?;
        let column = metadata
            .schema()
            .index_of(request.text("column").ok_or("filter needs --column")?)?;
        let between = Between {
            column,
            min: request.get("min", i64::MIN)?,
            max: request.get("max", i64::MAX)?,
        };
        let row_groups: Vec<usize> = (0..metadata.metadata().num_row_groups()).collect();
        run_tasks(&row_groups, digest, |&row_group, sink| {
            let mut builder = source
                .builder(request, &metadata)?
                .with_row_groups(vec![row_group]);
            if !between.may_match(&builder, row_group)? {
                return Ok(());
            }
            if let Some(selection) = between.pages(metadata.metadata(), row_group) {
                builder = builder.with_row_selection(selection);
            }
            if pushdown {
                let mask = ProjectionMask::roots(metadata.parquet_schema(), [column]);
                let predicate =
                    ArrowPredicateFn::new(mask, move |batch| between.evaluate(batch.column(0)));
                builder = builder.with_row_filter(RowFilter::new(vec![Box::new(predicate)]));
            }
            for batch in builder.build()? {
                let batch = batch?;
                sink(
                    0,
                    if pushdown {
                        batch
                    } else {
                        filter_record_batch(&batch, &between.evaluate(batch.column(column))?)?
                    },
                );
            }
            Ok(())
        })
    })
}
