//! Numbers and times, as people read them.

/// Three significant digits, and two below one.
pub fn figure(value: f64) -> String {
    let decimals = [99.95, 9.995, 0.0995, 0.00995, 0.000995].iter().take_while(|bound| value < **bound).count();
    format!("{value:.decimals$}")
}

pub fn duration(seconds: f64) -> String {
    let (scale, unit) =
        [(1.0, "s"), (1e3, "ms")].into_iter().find(|(scale, _)| seconds * scale >= 0.9995).unwrap_or((1e6, "µs"));
    format!("{} {unit}", figure(seconds * scale))
}
