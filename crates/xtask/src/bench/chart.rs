//! `cargo xtask chart`: draws the means of the main table in docs/performance.md.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result};

use crate::repository;

const COLOURS: [&str; 4] = ["#1b7f5c", "#d9822b", "#7a869a", "#8a63b8"];
/// In pixels: the left edge of the bars, the longest bar, and the height of each.
const LEFT: f64 = 110.0;
const LONGEST: f64 = 500.0;
const BAR: f64 = 17.0;

fn cells(row: &str) -> Vec<&str> {
    row.trim_matches('|').split('|').map(str::trim).collect()
}

/// The name of a suite, and each interpreter's speed-up.
fn means(row: &str) -> Result<(&str, Vec<f64>)> {
    let speed = |cell: &&str| Ok(cell.trim_start_matches('*').split('x').next().unwrap_or_default().parse()?);
    Ok((cells(row)[0].trim_matches('*'), cells(row)[2..].iter().map(speed).collect::<Result<_>>()?))
}

pub fn run() -> Result<()> {
    let page = fs::read_to_string(repository().join("docs/performance.md"))?;
    let mut table =
        page.lines().skip_while(|row| !row.starts_with("| Program |")).take_while(|row| row.starts_with('|'));
    let titles = cells(table.next().context("the page has no table of programs")?);
    let suites = table.filter(|row| row.starts_with("| **")).map(means).collect::<Result<Vec<_>>>()?;
    let unit = LONGEST / suites.iter().flat_map(|suite| &suite.1).fold(1.0, |most, &speed| speed.max(most));
    let (mut shapes, mut top) = (String::new(), 62.0);
    let text = |x: f64, y: f64, words: &str| format!(r#"<text x="{x:.0}" y="{y:.0}">{words}</text>"#);
    let bar = |x: f64, y: f64, width: f64, colour: &str| {
        format!(r#"<rect x="{x:.0}" y="{y:.0}" width="{width:.0}" height="{}" fill="{colour}"/>"#, BAR - 3.0)
    };
    writeln!(
        shapes,
        "{}",
        text(10.0, 20.0, &format!("Speed-up over {} (the dashed line); longer is faster", titles[1]))
    )?;
    for ((title, colour), place) in titles[2..].iter().zip(COLOURS).zip(0..) {
        let x = LEFT + 130.0 * f64::from(place);
        writeln!(shapes, "{}{}", bar(x, 33.0, BAR - 3.0, colour), text(x + 20.0, 45.0, title))?;
    }
    for (suite, speeds) in &suites {
        writeln!(shapes, "{}", text(10.0, top + BAR * speeds.len() as f64 / 2.0 + 3.0, suite))?;
        for (speed, colour) in speeds.iter().zip(COLOURS) {
            let label = text(LEFT + speed * unit + 5.0, top + 12.0, &format!("{speed:.1}x"));
            writeln!(shapes, "{}{label}", bar(LEFT, top, speed * unit, colour))?;
            top += BAR;
        }
        top += 12.0;
    }
    let picture = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{top}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
{shapes}<path d="M{:.0} 56V{:.0}" stroke="#222" stroke-dasharray="3"/>
</svg>
"##,
        LEFT + unit,
        top - 8.0
    );
    Ok(fs::write(repository().join("docs/speed.svg"), picture)?)
}
