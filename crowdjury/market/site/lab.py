"""Moved to `pages`."""

from crowdjury.market.site.pages.lab import ROUTES as ROUTES
