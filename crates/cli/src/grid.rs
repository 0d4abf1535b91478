//! Lays out rows of text in aligned columns.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const GAP: &str = "  ";
/// One long cell runs past its column, rather than push every other row apart.
const WIDEST: usize = 100;
/// A column is not cut below this to make room: a timestamp's date, hour and minute fit.
const NARROWEST: usize = 17;

/// The widths and alignment of some columns. Cells must be [escaped](crate::terminal::escaped) already.
#[derive(Clone, PartialEq)]
pub struct Grid {
    widths: Vec<usize>,
    right_aligned: Vec<bool>,
    cuts_cells: bool,
}

impl Grid {
    pub fn new(right_aligned: Vec<bool>) -> Grid {
        Grid {
            widths: vec![0; right_aligned.len()],
            right_aligned,
            cuts_cells: false,
        }
    }

    /// Makes room for a row.
    pub fn widen(&mut self, row: &[String]) {
        for (width, cell) in self.widths.iter_mut().zip(row) {
            *width = cell.width().min(WIDEST).max(*width);
        }
    }

    /// Narrows the widest columns of text, and then drops columns from the right, until a line fits `screen`. Numbers
    /// are never cut.
    pub fn fit(&mut self, screen: usize) {
        let capped = |grid: &Grid, cap: usize| -> Vec<usize> {
            let columns = grid.widths.iter().zip(&grid.right_aligned);
            columns
                .map(|(&width, &is_number)| if is_number { width } else { width.min(cap) })
                .collect()
        };
        let fitting = |widths: &[usize]| {
            let ends = widths.iter().scan(0, |used, width| {
                *used += width + GAP.len();
                Some(*used - GAP.len())
            });
            ends.take_while(|&end| end <= screen).count().max(1)
        };
        self.widths.truncate(fitting(&capped(self, NARROWEST)));
        let mut choices = (NARROWEST..=WIDEST).rev().map(|cap| capped(self, cap));
        let fits = |widths: &Vec<usize>| {
            widths.iter().map(|width| width + GAP.len()).sum::<usize>() <= screen + GAP.len()
        };
        self.widths = choices
            .find(fits)
            .unwrap_or_else(|| capped(self, NARROWEST));
        self.cuts_cells = true;
    }

    /// How many columns a line shows.
    pub fn columns(&self) -> usize {
        self.widths.len()
    }

    pub fn write_row(&self, row: &[String], out: &mut String) {
        let start = out.len();
        for ((cell, &width), &right) in row.iter().zip(&self.widths).zip(&self.right_aligned) {
            let cell = if self.cuts_cells && cell.width() > width {
                &cut(cell, width)
            } else {
                cell
            };
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            out.extend(if right {
                [&padding, cell, GAP]
            } else {
                [cell, &padding, GAP]
            });
        }
        out.truncate(start + out[start..].trim_end_matches(' ').len());
        out.push('\n');
    }

    /// A line of dashes under each column.
    pub fn write_rule(&self, out: &mut String) {
        self.write_row(
            &self
                .widths
                .iter()
                .map(|&width| "-".repeat(width))
                .collect::<Vec<_>>(),
            out,
        );
    }
}

fn cut(cell: &str, width: usize) -> String {
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    cell.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::Grid;

    fn fitted(row: &[&str], numbers: &[bool], screen: usize) -> String {
        let row: Vec<String> = row.iter().map(|&cell| cell.into()).collect();
        let (mut grid, mut line) = (Grid::new(numbers.to_vec()), String::new());
        grid.widen(&row);
        grid.fit(screen);
        grid.write_row(&row, &mut line);
        line
    }

    #[test]
    fn long_text_is_cut_to_the_screen_but_numbers_are_whole() {
        let line = fitted(
            &[&"日本".repeat(20), "18446744073709551615"],
            &[false, true],
            41,
        );
        assert_eq!(line, "日本日本日本日本日…  18446744073709551615\n");
    }

    #[test]
    fn columns_that_cannot_fit_are_dropped() {
        assert_eq!(
            fitted(&["first", "second", "third"], &[false; 3], 15),
            "first  second\n"
        );
    }
}
