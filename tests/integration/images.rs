use std::io::Cursor;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use image::{DynamicImage, GenericImageView, ImageFormat};
use serde_json::{Value, json};
use weft_protocol::message::{SurfaceReplace, UserMessage};
use weft_protocol::session::TurnEnd;
use weft_tests::{Chat, Provider, Request, Scratch, assert_says, call, refuse, say};

pub fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    let image = image::RgbImage::from_fn(width, height, |x, y| image::Rgb([(x / 3) as u8, (y / 2) as u8, 160]));
    DynamicImage::from(image).write_to(Cursor::new(&mut bytes), format).unwrap();
    bytes
}

/// The media type and size of each image in the request.
fn sent_images(request: &Request) -> Vec<(String, (u32, u32))> {
    let parts = request.messages().iter().filter_map(|message| message["content"].as_array()).flatten();
    let decode = |url: &str| {
        let (kind, data) = url.strip_prefix("data:image/").unwrap().split_once(";base64,").unwrap();
        (kind.to_owned(), image::load_from_memory(&BASE64_STANDARD.decode(data).unwrap()).unwrap().dimensions())
    };
    parts.filter_map(|part| part["image_url"]["url"].as_str()).map(decode).collect()
}

async fn seeing(scratch: &Scratch, provider: &Provider) -> Chat {
    let model = json!({ "id": "m", "images": true, "maxImageSide": 300 });
    scratch.configure(provider, |settings| settings["providers"]["test"]["models"][0] = model);
    scratch.chat("standard").await
}

async fn attach(chat: &Chat, bytes: &[u8]) -> Result<Value, String> {
    let image = json!({ "image": { "mediaType": "image/png", "data": BASE64_STANDARD.encode(bytes) } });
    chat.try_call("session.send", json!({ "content": [{ "text": "Look." }, image], "delivery": "queue" })).await
}

#[tokio::test]
async fn read_image_is_only_for_models_that_take_images() {
    assert!(!Scratch::new().run(&[], []).await.last().tools().contains(&"read_image"));
}

#[tokio::test]
async fn read_image_shows_any_format_scaled_and_explains_the_rest() {
    let scratch = Scratch::new();
    scratch.write("wide.png", picture(900, 300, ImageFormat::Png));
    scratch.write("misnamed.png", picture(40, 20, ImageFormat::Jpeg));
    scratch.write("a.webp", picture(10, 30, ImageFormat::WebP));
    scratch.write("torn.png", &picture(50, 50, ImageFormat::Png)[..90]);
    scratch.write(scratch.user.join(".ssh/a.png"), picture(5, 5, ImageFormat::Png));
    let paths = ["wide.png", "misnamed.png", "a.webp", "torn.png", "~/.ssh/a.png"];
    let provider = Provider::scripted(paths.map(|path| call("read_image", json!({ "file_path": path })))).await;
    seeing(&scratch, &provider).await.turn("Look.").await;
    assert_eq!(sent_images(&provider.last()), [("png".into(), (300, 100)), ("jpeg".into(), (40, 20)), ("png".into(), (10, 30))]);
    assert_says(&provider.last().results()[0], "900x300, shown at 300x100");
    assert_says(&provider.last().results()[3], "not a whole PNG");
}

#[tokio::test]
async fn an_attachment_is_scaled_before_it_is_logged_and_a_broken_one_is_refused() {
    let (scratch, provider) = (Scratch::new(), Provider::scripted([]).await);
    let chat = seeing(&scratch, &provider).await;
    assert_says(&attach(&chat, b"not a picture").await.unwrap_err(), "Remove it");
    let mut vast = picture(8, 8, ImageFormat::Gif);
    vast[6..10].copy_from_slice(&[0x20, 0x4e, 0x20, 0x4e]);
    assert_says(&attach(&chat, &vast).await.unwrap_err(), "megapixels");
    attach(&chat, &picture(9000, 60, ImageFormat::Png)).await.unwrap();
    chat.wait().await;
    assert_eq!(sent_images(&provider.last()), [("png".into(), (300, 2))]);
    assert!(chat.records::<UserMessage>().await.iter().all(|message| json!(message.content).to_string().len() < 20_000));
}

#[tokio::test]
async fn a_refused_image_gives_way_to_a_note_and_accepted_ones_stay() {
    let is_wide = |request: &Request| sent_images(request).iter().any(|(_, (width, _))| *width > 10);
    let provider =
        Provider::answering(move |request| if is_wide(request) { refuse(400, "Bad request") } else { say("seen") }).await;
    let scratch = Scratch::new();
    let chat = seeing(&scratch, &provider).await;
    for width in [10, 20] {
        attach(&chat, &picture(width, 10, ImageFormat::Png)).await.unwrap();
        assert_eq!(chat.wait().await, Some(TurnEnd::Completed));
    }
    chat.turn("Go on.").await;
    assert_eq!((provider.steps().len(), sent_images(&provider.last()).len()), (4, 1));
    assert!(provider.last().holds("The provider refused it"));
    assert_eq!(chat.records::<SurfaceReplace>().await.len(), 1);
}

#[tokio::test]
async fn an_error_about_something_else_costs_no_image() {
    let (scratch, provider) = (Scratch::new(), Provider::scripted([refuse(400, "Unknown reasoning_effort")]).await);
    let chat = seeing(&scratch, &provider).await;
    attach(&chat, &picture(10, 10, ImageFormat::Png)).await.unwrap();
    assert!(matches!(chat.wait().await, Some(TurnEnd::Failed { .. })));
    assert!(chat.records::<SurfaceReplace>().await.is_empty());
}
