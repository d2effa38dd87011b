//! Rendering untrusted Markdown as HTML that can run no script and load no resource.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, html};

/// A relative link would name a file, and the dashboard serves none.
const ALLOWED_SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];

/// Renders raw HTML as code, an image as a link, and a link with another scheme as its text.
pub fn render_markdown(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // For each open link, whether its start tag was kept.
    let mut open_links = Vec::new();
    let events = Parser::new_ext(markdown, options).filter_map(|event| match event {
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::CodeBlock)),
        Event::Html(raw_html) | Event::InlineHtml(raw_html) => Some(Event::Text(raw_html)),
        Event::Start(Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id }) => {
            let url = dest_url.to_ascii_lowercase();
            let is_allowed =
                link_type == LinkType::Email || ALLOWED_SCHEMES.iter().any(|scheme| url.starts_with(scheme));
            let is_kept = is_allowed && !open_links.contains(&true);
            open_links.push(is_kept);
            is_kept.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => open_links.pop()?.then_some(Event::End(TagEnd::Link)),
        other => Some(other),
    });
    let mut rendered_html = String::with_capacity(markdown.len() * 3 / 2);
    html::push_html(&mut rendered_html, events);
    rendered_html
}
