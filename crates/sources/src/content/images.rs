//! Raster images written as data URLs. SVG is not among them, as it can hold script.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

static DATA_URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"data:image\\?/(png|jpeg|jpg|gif|webp);base64,(?:[A-Za-z0-9+/]|\\/)+={0,2}").expect("a valid pattern")
});

pub fn is_raster_data_url(text: &str) -> bool {
    text.starts_with("data:image/") && DATA_URL.find(text).is_some_and(|found| found.len() == text.len())
}

/// Replaces each image in `text` with a short note, and hands it to `take`.
pub fn lift_images(text: &str, mut take: impl FnMut(&str)) -> Cow<'_, str> {
    if !text.contains("data:image") {
        return Cow::Borrowed(text);
    }
    let mut output = String::new();
    let mut copied = 0;
    for found in DATA_URL.find_iter(text) {
        take(found.as_str());
        output += &text[copied..found.start()];
        output += &format!("[image, {} KB]", (found.len() * 3 / 4).div_ceil(1000));
        copied = found.end();
    }
    Cow::Owned(output + &text[copied..])
}
