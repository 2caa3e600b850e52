"""The release. It stands here since asking the installed metadata takes longer than start-up may."""

VERSION = "0.2.0"
