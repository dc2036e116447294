//! The results of a retrieval.

use runtower_model::api::Document;

use crate::json::Json;

pub fn read(json: Json) -> Option<Vec<Document>> {
    let list = json.fields().and_then(|fields| fields.get("documents")).unwrap_or(json);
    list.items().filter(|items| !items.is_empty())?.into_iter().map(document).collect()
}

fn document(json: Json) -> Option<Document> {
    let outer = json.fields()?;
    let fields = outer.first_of(&["document", "kwargs"]).and_then(Json::fields).unwrap_or(outer);
    let id = fields.get("id").map(Json::to_text);
    let text = fields.first_of(&["content", "page_content", "pageContent", "text"]).map(Json::to_text);
    (id.is_some() || text.is_some()).then(|| Document {
        id,
        score: fields.get("score").and_then(Json::number),
        text: text.unwrap_or_default(),
        metadata: fields.get("metadata").map(Json::to_text),
    })
}
