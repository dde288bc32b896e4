"""How the names of recordings that are one file end."""

BAGS = ".bag", ".db3", ".mcap"
VIDEOS = ".mp4", ".mkv", ".avi", ".mov"
