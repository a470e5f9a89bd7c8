"""Parquet files as a source. Only the modules below this one import pyarrow."""

from feedline.errors import Error
from feedline.loader.sources.patterns import Urls, find_files
from feedline.loader.sources.source import Source
from feedline.storage.storage import Storage, given_or_default

PARQUET_ENDINGS = (".parquet", ".parq", ".pq")


def parquet(urls: Urls, *, storage: Storage | None = None) -> Source:
    """The rows of Parquet files, such as those that Hugging Face stores. Columns are by name.

    `urls` is a file, a folder, a pattern with braces or globs, or a list of them. A media column
    holds bytes, paths relative to the file, or Hugging Face's pairs of the two. `storage` has
    the settings for `s3://` and `http(s)://`. Give one if local files hold such URLs.
    """
    try:
        import pyarrow.parquet  # noqa: F401
    except ImportError as error:
        raise Error(
            f"Reading Parquet needs pyarrow, which cannot be imported ({error}). "
            "Install it with: pip install pyarrow"
        ) from None
    from feedline.loader.sources.parquet.rows import ParquetSource

    chosen = given_or_default(storage)
    files = find_files(urls, PARQUET_ENDINGS, chosen)
    return ParquetSource(files, chosen, may_hold_urls=storage is not None)
