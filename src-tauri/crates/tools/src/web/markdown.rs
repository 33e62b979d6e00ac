//! A page's content as Markdown.

use std::rc::Rc;

use htmd::options::{BulletListMarker, Options};
use htmd::{HtmlToMarkdown, Node};
use markup5ever_rcdom::NodeData;
use url::Url;

const UNREAD: [&str; 12] =
    ["head", "script", "style", "noscript", "template", "svg", "canvas", "iframe", "nav", "footer", "dialog", "select"];

/// The converter recurses, so deeper markup is flattened to its text.
const MAX_DEPTH: usize = 80;

/// Parsing takes time in proportion to the square of the nesting.
const MAX_UNCLOSED_TAGS: usize = 30_000;

/// The title and the text, or `None` for markup too tangled to read.
pub fn convert(html: &str, base: &Url) -> Option<(String, String)> {
    if html.matches('<').count().saturating_sub(2 * html.matches("</").count()) > MAX_UNCLOSED_TAGS {
        return None;
    }
    let options =
        Options { bullet_list_marker: BulletListMarker::Dash, ul_bullet_spacing: 1, ol_number_spacing: 1, ..Options::default() };
    let converter = HtmlToMarkdown::builder().options(options).build();
    let document = converter.html_to_tree(html).ok()?;
    let title = descendants(&document).find(|node| tag(node) == "title").map(|title| text_of(&title)).unwrap_or_default();
    tidy(&document, base, 0);
    let main = descendants(&document).filter(|node| tag(node) == "main").map(|main| converter.tree_to_markdown(&main)).next();
    let text = main.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| converter.tree_to_markdown(&document));
    Some((title.split_whitespace().collect::<Vec<_>>().join(" "), text))
}

fn tag(node: &Node) -> &str {
    if let NodeData::Element { name, .. } = &node.data { &name.local } else { "" }
}

/// In document order, without recursion.
fn descendants(root: &Rc<Node>) -> impl Iterator<Item = Rc<Node>> {
    let mut stack = vec![root.clone()];
    std::iter::from_fn(move || {
        let node = stack.pop()?;
        stack.extend(node.children.borrow().iter().rev().cloned());
        Some(node)
    })
}

fn text_of(node: &Rc<Node>) -> String {
    let text =
        |node: Rc<Node>| if let NodeData::Text { contents } = &node.data { contents.borrow().to_string() } else { String::new() };
    descendants(node).map(text).collect()
}

/// Drops what is not content, and makes each link one that can be fetched.
fn tidy(node: &Rc<Node>, base: &Url, depth: usize) {
    if let NodeData::Element { attrs, .. } = &node.data {
        attrs.borrow_mut().retain_mut(|attribute| {
            if !matches!(&*attribute.name.local, "href" | "src") {
                return true;
            }
            let target = base.join(&attribute.value).ok().filter(|target| matches!(target.scheme(), "http" | "https" | "mailto"));
            let is_on_this_page = attribute.value.starts_with('#');
            target.filter(|_| !is_on_this_page).map(|target| attribute.value = target.as_str().into()).is_some()
        });
    }
    if depth == MAX_DEPTH {
        let text = Node::new(NodeData::Text { contents: std::cell::RefCell::new(text_of(node).into()) });
        text.parent.set(Some(Rc::downgrade(node)));
        *node.children.borrow_mut() = vec![text];
        return;
    }
    node.children.borrow_mut().retain(|child| !UNREAD.contains(&tag(child)));
    node.children.borrow().iter().for_each(|child| tidy(child, base, depth + 1));
}
