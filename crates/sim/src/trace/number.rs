//! Numbers with a decimal point or a decimal comma.

use anyhow::{Result, bail, ensure};

const MARKS: [char; 2] = ['.', ','];

/// The decimal mark that a cell such as `12.5` proves, and one such as `12.500` does not.
pub fn proven_mark(cell: &str) -> Option<char> {
    cell.chars().find(|c| MARKS.contains(c)).filter(|_| !may_be_thousands(cell) && value(cell).is_some())
}

/// Either mark is taken, but only the file's own where it could also separate thousands.
pub fn parse(cell: &str, decimal_mark: char, most: f64) -> Result<f64> {
    ensure!(!cell.is_empty(), "is empty");
    if may_be_thousands(cell) && !cell.contains(decimal_mark) {
        let (whole, fraction) = (cell.replace(MARKS, ""), cell.replace(MARKS, &decimal_mark.to_string()));
        bail!("{cell:?} is ambiguous; write {whole} or {fraction}");
    }
    let Some(value) = value(cell) else {
        bail!("{cell:?} is not a plain number, such as 3600, with no unit or thousands separator");
    };
    ensure!(value >= 0.0, "{cell:?} is negative");
    ensure!(value <= most, "{cell:?} is above the limit of {most}");
    Ok(value)
}

fn value(cell: &str) -> Option<f64> {
    cell.replace(',', ".").parse().ok().filter(|value: &f64| !value.is_nan())
}

fn may_be_thousands(cell: &str) -> bool {
    cell.trim_start_matches('+').split_once(MARKS).is_some_and(|(before, after)| {
        (1..=3).contains(&before.len())
            && !before.starts_with('0')
            && after.len() == 3
            && before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_digit())
    })
}
