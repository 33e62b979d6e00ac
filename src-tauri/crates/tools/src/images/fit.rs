//! Turning any picture into one that every provider takes: an upright PNG or JPEG of modest size.

use std::io::Cursor;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgb, RgbImage};
use weft_protocol::message::Part;

/// Hosted models scale anything larger down themselves, so more pixels only cost time.
pub const DEFAULT_SIDE: u32 = 1568;
pub const MAX_FILE_BYTES: u64 = 50 << 20;
const MAX_PIXELS: u64 = 100_000_000;
/// An image goes out again with every later request.
const MAX_SENT_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("it is not a whole PNG, JPEG, GIF or WebP image ({0})")]
    Unreadable(#[from] image::ImageError),
    #[error("its data is not base64")]
    NotBase64(#[from] base64::DecodeError),
    #[error("it is larger than {} MB or {} megapixels", MAX_FILE_BYTES >> 20, MAX_PIXELS / 1_000_000)]
    TooLarge,
}

pub struct Fitted {
    pub part: Part,
    pub original: (u32, u32),
    pub size: (u32, u32),
}

pub fn fit_base64(data: &str, side: u32) -> Result<Fitted, ImageError> {
    if data.len() as u64 > MAX_FILE_BYTES.div_ceil(3) * 4 {
        return Err(ImageError::TooLarge);
    }
    fit(&BASE64_STANDARD.decode(data.trim())?, side)
}

/// The format is read from the bytes, since providers refuse an image whose declared type is wrong.
pub fn fit(bytes: &[u8], side: u32) -> Result<Fitted, ImageError> {
    let format = image::guess_format(bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(ImageError::TooLarge);
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    // Decoded even if it can go as it is, so that a torn file is caught here and not by the provider.
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    let (original, side) = ((image.width(), image.height()), side.max(1));
    let is_common = matches!(format, ImageFormat::Png | ImageFormat::Jpeg) && orientation == Orientation::NoTransforms;
    if is_common && width.max(height) <= side && bytes.len() <= MAX_SENT_BYTES {
        return Ok(Fitted { part: part_of(format, bytes), original, size: original });
    }
    // Averaging is quick over a large factor, and the filter keeps text sharp over the rest.
    if width.max(height) / 3 > side {
        image = image.thumbnail(side * 2, side * 2);
    }
    if width.max(height) > side {
        image = image.resize(side, side, FilterType::CatmullRom);
    }
    Ok(Fitted { part: encode(&image, format)?, original, size: (image.width(), image.height()) })
}

/// PNG where it is small enough, since JPEG blurs the text of a screenshot.
fn encode(image: &DynamicImage, source: ImageFormat) -> Result<Part, ImageError> {
    let mut bytes = Vec::new();
    if source != ImageFormat::Jpeg {
        image.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= MAX_SENT_BYTES {
            return Ok(part_of(ImageFormat::Png, &bytes));
        }
    }
    let opaque = on_white(image);
    for quality in [85, 65, 40] {
        bytes.clear();
        opaque.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
        if bytes.len() <= MAX_SENT_BYTES {
            break;
        }
    }
    Ok(part_of(ImageFormat::Jpeg, &bytes))
}

fn on_white(image: &DynamicImage) -> RgbImage {
    let source = image.to_rgba8();
    RgbImage::from_fn(source.width(), source.height(), |x, y| {
        let [red, green, blue, alpha] = source[(x, y)].0.map(u32::from);
        Rgb([red, green, blue].map(|channel| ((channel * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}

fn part_of(format: ImageFormat, bytes: &[u8]) -> Part {
    Part::Image { media_type: format.to_mime_type().to_owned(), data: BASE64_STANDARD.encode(bytes) }
}
