//! Text search across runs.

use axum::{Json, extract::Query};
use runtower_model::{Project, RunId, api::SearchPage};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{State, page_size, settled};
use crate::{
    access::PayloadReader,
    failure::Result,
    reading::{self, SearchQuery},
};

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct Search {
    q: String,
    project_id: Option<Project>,
    run_id: Option<RunId>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[utoipa::path(get, path = "/api/v1/search", params(Search), responses((status = OK, body = SearchPage)))]
pub async fn search(
    app: State,
    PayloadReader(reader): PayloadReader,
    Query(search): Query<Search>,
) -> Result<Json<SearchPage>> {
    let limit = page_size(search.limit, 25);
    let query = SearchQuery {
        text: search.q,
        project: search.project_id,
        visible: reader.visible(),
        run: search.run_id,
        limit,
        cursor: search.cursor,
    };
    settled(&app, move |pipeline| reading::search(pipeline, &query)).await
}
