//! The front end, compiled in: plain modules and style sheets, with no build step.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};

macro_rules! compiled_in {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("web/", $name)))),+] };
}

const FILES: &[(&str, &str)] = compiled_in!(
    "actions.js" "api.js" "badges.js" "code.js" "dialog.js" "dom.js" "explorer.js" "finder.js" "folder.js" "main.js"
    "pages.js" "review.js" "route.js" "run-agents.js" "run-cards.js" "run-sections.js" "run.js" "search.js"
    "tree-model.js" "tree.js" "viewport.js" "workspace.js"
    "base.css" "content.css" "panes.css"
);

pub fn page(token: &str) -> Html<String> {
    Html(include_str!("web/index.html").replace("TOKEN", token))
}

pub async fn file(Path((_token, wanted)): Path<(String, String)>) -> Response {
    let kind = if wanted.ends_with(".css") { "text/css; charset=utf-8" } else { "text/javascript; charset=utf-8" };
    match FILES.iter().find(|(name, _)| *name == wanted) {
        Some((_, text)) => ([(CONTENT_TYPE, kind)], *text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
