//! Figures as findings word them.

pub fn duration(ms: f64) -> String {
    let seconds = (ms / 1e3).round() as u64;
    match ms {
        ..999.5 => format!("{ms:.0}ms"),
        ..59_950.0 => format!("{:.1}s", ms / 1e3),
        ..3_599_500.0 => format!("{}m {}s", seconds / 60, seconds % 60),
        _ => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
    }
}

pub fn tokens(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        1_000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}
