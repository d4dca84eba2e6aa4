"""The ladder page in headless Chromium. It is a package so that its files share one browser and one site."""
