"""Moved to `pages`."""

from crowdjury.market.site.pages.work import ROUTES as ROUTES
