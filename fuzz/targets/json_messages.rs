#![no_main]

use runtower_fuzz::MAX_DEPTH;
use runtower_model::Value;
use runtower_sources::{
    content::{self, Content, Shape},
    json,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let readable = json::readable(text);
    if let Ok(parsed) = serde_json::from_str::<serde_json::Value>(text) {
        assert_eq!(serde_json::from_str::<serde_json::Value>(&readable).unwrap(), parsed);
        assert_eq!(json::items(text).map(|items| items.len()), parsed.as_array().map(Vec::len));
        assert_eq!(json::Fields::parse(text).is_some(), parsed.is_object());
        assert_eq!(json::Json::parse(text).unwrap().string().as_deref(), parsed.as_str());
    }
    _ = (json::depth(text), json::unescape(text), content::lift_images(text, |_| {}));
    _ = (content::main_argument(text), content::error_line(text));
    let value = Value::text(text);
    for shape in [Shape::Any, Shape::Messages, Shape::From("user"), Shape::Documents, Shape::Call] {
        let content = Content::of(&value, shape);
        content.read(true, matches!(shape, Shape::Documents), MAX_DEPTH);
        let messages = content.messages(true).unwrap_or_default();
        _ = (content::reply_line(&messages), content::user_prompt(&messages));
    }
});
