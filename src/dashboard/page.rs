//! Assembling the page from the files in `page/`.

use super::access::generate_secret;
use crate::util::Result;

const STYLES: [&str; 6] = [
    include_str!("page/frame.css"),
    include_str!("page/controls.css"),
    include_str!("page/board.css"),
    include_str!("page/package.css"),
    include_str!("page/diff.css"),
    include_str!("page/activity.css"),
];
/// They share one scope, and the last one starts the page.
const SCRIPTS: [&str; 20] = [
    include_str!("page/dom.js"),
    include_str!("page/storage.js"),
    include_str!("page/route.js"),
    include_str!("page/resources.js"),
    include_str!("page/connection.js"),
    include_str!("page/parts.js"),
    include_str!("page/forms.js"),
    include_str!("page/overview.js"),
    include_str!("page/graph.js"),
    include_str!("page/timeline.js"),
    include_str!("page/run.js"),
    include_str!("page/mission.js"),
    include_str!("page/comments.js"),
    include_str!("page/diff-rows.js"),
    include_str!("page/diff-file.js"),
    include_str!("page/diff-tree.js"),
    include_str!("page/review.js"),
    include_str!("page/package.js"),
    include_str!("page/keyboard.js"),
    include_str!("page/main.js"),
];

/// Renders the page. With `embedded_responses`, it needs no server.
pub fn render_page(embedded_responses: &str) -> Result<String> {
    Ok(include_str!("page/index.html")
        .replace("{nonce}", &generate_secret()?)
        .replace("/*styles*/", &STYLES.concat())
        .replace("/*scripts*/", &SCRIPTS.concat())
        .replace("<!--responses-->", embedded_responses))
}
