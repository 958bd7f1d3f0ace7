"""Acts on pages in Chromium, and judges snapshots of them."""
