//! Finds the row that names the columns, and with it the delimiter.

use anyhow::{Result, bail};
use csv::{Reader, ReaderBuilder, StringRecord};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// Titles and notes may come first.
const LINES_SEARCHED: usize = 100;

/// The columns of one kind of table.
pub struct Form {
    pub required: &'static [Column],
    pub optional: &'static [Column],
    /// Those that may have decimals.
    pub numbers: &'static [Column],
    /// For errors.
    pub expected: &'static str,
}

impl Form {
    fn column_called(&self, title: &str) -> Option<Column> {
        self.required.iter().chain(self.optional).copied().find(|it| it.is_called(title))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    Job,
    Queue,
    Submit,
    Duration,
    Gpus,
    User,
    Priority,
    Pool,
    Node,
    Down,
    Up,
}

impl Column {
    pub fn name(self) -> &'static str {
        match self {
            Self::Job => "job",
            Self::Queue => "queue",
            Self::Submit => "submit_s",
            Self::Duration => "duration_s",
            Self::Gpus => "gpus",
            Self::User => "user",
            Self::Priority => "priority",
            Self::Pool => "pool",
            Self::Node => "node",
            Self::Down => "down_s",
            Self::Up => "up_s",
        }
    }

    /// Only letters and digits count, so `Submit (s)` is `submit_s`.
    fn is_called(self, title: &str) -> bool {
        let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        letters(title) == letters(self.name())
    }
}

pub struct Header {
    /// Counted from 1.
    line: usize,
    /// Where that line begins in the text.
    offset: usize,
    pub delimiter: u8,
    pub width: usize,
    /// The columns found, each with its index in a row.
    columns: Vec<(Column, usize)>,
    /// The titles of the others.
    pub unknown: Vec<String>,
}

impl Header {
    pub fn find(text: &str, form @ Form { expected, .. }: &Form) -> Result<Self> {
        if text.trim().is_empty() {
            bail!("the file is empty; {expected}");
        }
        let (mut best, mut offset) = (None::<Self>, 0);
        for (line, words) in (1..).zip(text.split_inclusive('\n').take(LINES_SEARCHED)) {
            for delimiter in DELIMITERS {
                let titles = reader(words, delimiter).records().flatten().next().unwrap_or_default();
                let columns = known_columns(&titles, form);
                if columns.len() > best.as_ref().map_or(0, |best| best.columns.len()) {
                    let is_unknown = |title: &&str| !title.is_empty() && form.column_called(title).is_none();
                    let unknown = titles.iter().map(str::trim).filter(is_unknown).map(String::from).collect();
                    best = Some(Self { line, offset, delimiter, width: titles.len(), columns, unknown });
                }
            }
            offset += words.len();
        }
        let Some(header) = best else { bail!("no row names the columns; {expected}, as CSV in UTF-8") };
        form.required.iter().chain(form.optional).try_for_each(|column| header.check(*column, form))?;
        Ok(header)
    }

    fn check(&self, column: Column, Form { optional, expected, .. }: &Form) -> Result<()> {
        let (line, name) = (self.line, column.name());
        match (self.columns.iter().filter(|(found, _)| *found == column).count(), column) {
            (1, _) => Ok(()),
            (0, _) | (_, Column::Queue) if optional.contains(&column) => Ok(()),
            (0, Column::Queue) => {
                bail!("line {line}: there is no column queue; add one, or use --single-queue")
            }
            (0, _) => bail!("line {line}: there is no column {name}; {expected}"),
            _ => bail!("line {line}: more than one column is called {name}"),
        }
    }

    pub fn index(&self, column: Column) -> Option<usize> {
        self.columns.iter().find(|(found, _)| *found == column).map(|(_, index)| *index)
    }

    /// The rows below the header that are not blank, each with the line on which it begins.
    pub fn rows<'a>(&self, text: &'a str) -> impl Iterator<Item = csv::Result<(usize, StringRecord)>> + 'a {
        let (table, first_line) = (&text[self.offset..], self.line);
        let numbered = move |record: StringRecord| {
            let (line, byte) = record.position().map_or((1, 0), |at| (at.line(), at.byte()));
            // The reader's position lies before the empty lines that it skips.
            let skipped = table.bytes().skip(byte as usize).take_while(|byte| *byte == b'\n').count();
            (first_line + line as usize - 1 + skipped, record)
        };
        let is_blank = |record: &StringRecord| record.iter().all(|cell| cell.trim().is_empty());
        let records = reader(table, self.delimiter).into_records().skip(1);
        records
            .filter(move |record| !record.as_ref().is_ok_and(is_blank))
            .map(move |record| record.map(numbered))
    }
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn known_columns(titles: &StringRecord, form: &Form) -> Vec<(Column, usize)> {
    let known = |(index, title)| Some((form.column_called(title)?, index));
    titles.iter().enumerate().filter_map(known).collect()
}
