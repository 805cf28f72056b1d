"""Moved to `pages`."""

from crowdjury.market.site.pages.qualifying import ROUTES as ROUTES
