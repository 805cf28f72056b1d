"""Audio, image and video files: finding them, checking that a browser can show them, and removing their tags."""
