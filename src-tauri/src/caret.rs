use gtk::prelude::GtkSettingsExt;

/// WebKitGTK blinks the caret for ever, and each blink is a repaint. With blinking turned off it wakes at every frame, which is
/// worse, so the caret is given a blink that lasts for days. Call this on the main thread.
pub fn hold_steady() {
    const MILLISECONDS: i32 = 1_000_000_000;
    if let Some(settings) = gtk::Settings::default() {
        settings.set_gtk_cursor_blink(true);
        settings.set_gtk_cursor_blink_time(MILLISECONDS);
    }
}
