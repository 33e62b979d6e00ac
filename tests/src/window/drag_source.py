"""Shows a small window, at the bottom right of the display, from which the given files can be dragged."""

import ctypes
import pathlib
import sys

gtk = ctypes.CDLL("libgtk-3.so.0")
uris = [pathlib.Path(path).as_uri().encode() for path in sys.argv[1:]]


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
def give(_widget: int, _context: int, selection: int) -> None:
    gtk.gtk_selection_data_set_uris(ctypes.c_void_p(selection), (ctypes.c_char_p * (len(uris) + 1))(*uris, None))


gtk.gtk_init(None, None)
gtk.gtk_window_new.restype = ctypes.c_void_p
window = ctypes.c_void_p(gtk.gtk_window_new(0))
FIRST_BUTTON, COPY = 256, 2
gtk.gtk_drag_source_set(window, FIRST_BUTTON, None, 0, COPY)
gtk.gtk_drag_source_add_uri_targets(window)
gtk.g_signal_connect_data(window, b"drag-data-get", give, None, None, 0)
gtk.gtk_window_set_title(window, b"Drag source")
gtk.gtk_window_move(window, 1450, 800)
gtk.gtk_widget_show_all(window)
gtk.gtk_main()
