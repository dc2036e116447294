//! `runtower search`.

use anyhow::Result;
use clap::Args;
use runtower_model::api::SearchPage;
use runtower_server::text::{self, line};

use super::{Found, Scope, given, short};
use crate::{
    client::Client,
    terminal::{self, Colour},
};

#[derive(Args)]
pub struct Options {
    /// What to find in names, errors and payloads, in any letter case
    text: String,
    /// Look only in this run
    #[arg(long)]
    run: Option<String>,
    #[arg(long, short = 'n', default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: Scope,
}

/// The answer is "no" if nothing matches.
pub fn search(options: &Options) -> Result<bool> {
    let scope = (options.run.as_deref(), options.scope.project());
    let page = hits(&options.scope.connection.reader()?, &options.text, scope, options.limit as usize)?;
    if options.json {
        terminal::print_json(&page)?;
    }
    for hit in page.items.iter().filter(|_| !options.json) {
        let place = Colour::Dim.paint(&format!("{}  {}", short(hit.run_id), hit.span_id));
        let excerpt = [line(&hit.before), Colour::Bold.paint(&line(&hit.matched)), line(&hit.after)].concat();
        terminal::print(&format!(
            "{place}  {} {}: {excerpt}",
            text::cut(&line(&hit.label), 60),
            text::word(hit.field)
        ))?;
    }
    Ok(!page.items.is_empty())
}

/// The server answers after a bounded time, even with nothing, so this asks on until it has enough.
pub fn hits(
    client: &Client,
    text: &str,
    (run, project): (Option<&str>, Option<&str>),
    most: usize,
) -> Result<SearchPage> {
    let run =
        run.map(|run| Found::new(client.clone(), run, project)).transpose()?.map(|found| found.run.id.to_string());
    let mut all = SearchPage { items: Vec::new(), next_cursor: None };
    loop {
        let limit = (most - all.items.len()).to_string();
        let query = [("q", Some(text)), ("runId", run.as_deref()), ("projectId", project), ("limit", Some(&limit))];
        let query = [given(&query), given(&[("cursor", all.next_cursor.as_deref())])].concat();
        let page: SearchPage = client.get("/api/v1/search", &query)?;
        all.items.extend(page.items);
        all.next_cursor = page.next_cursor;
        if all.next_cursor.is_none() || all.items.len() >= most {
            return Ok(all);
        }
    }
}
