"""The archive: Parquet files of sealed matches and of snapshots, in a folder or on S3."""
