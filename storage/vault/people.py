"""What a run's folder keeps of its people and its file, so that later runs on the same people are judged with it."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from ...core.columns import Columns
from ...core.encoding import Mask
from ...core.errors import InputError
from ...core.linkage import Linkage, link
from ...core.linkage.columns import Names, recoded
from ...core.linkage.rescaling import rescaled
from ...schemas.drafting import with_unlisted
from ...schemas.recoding.columns import mask_cells
from ...schemas.recoding.earlier import crosswalk
from ...schemas.release.earlier import EarlierFit, EarlierRelease, Treatment
from ...schemas.release.kinds import stored_kind
from ...schemas.spec.document import Spec, load_spec
from ...schemas.spec.masking import Masks
from .artifacts import read_compactly, read_record
from .candidates import read_carried
from .digests import spec_digest
from .home import JUDGED_ROWS, MEMBERS, PACKAGE, PEOPLE, REFITS, Home
from .ledger import Entry


def read_people(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / PEOPLE, glob=False)[:, :-1]


def read_pseudonyms(folder: Path) -> pl.Series:
    return pl.scan_parquet(folder / PEOPLE, glob=False).select(pl.last()).collect().to_series()


def was_in(home: Home, release: Entry, linkage: Linkage, fit: Path | None = None) -> Mask:
    """Which of our rows the release, or one `fit`, was made from. One of real records holds its holdout too."""
    folder = home.run_folder(release.run)
    if release.masking:
        return linkage.is_found
    members = pl.read_parquet((fit or folder) / MEMBERS, glob=False).to_series()
    is_member = read_pseudonyms(folder).is_in(members.implode())
    return linkage.is_found & is_member.to_numpy()[np.maximum(linkage.places, 0)]


def shares_people(home: Home, run: str, columns: Columns, release: Entry) -> bool:
    ours, theirs = (read_people(home.run_folder(name)) for name in (run, release.run))
    return bool(was_in(home, release, link(ours, theirs, with_unlisted(ours, columns))).any())


def earlier_release(
    home: Home, release: Entry, linkage: Linkage, split: Path, columns: Columns, mask: Masks
) -> EarlierRelease:
    """`split` is the folder that holds the people who were linked, and `columns` describes them, before our `mask`."""
    folder = home.run_folder(release.run)
    manifest, codebook = (
        json.loads((folder / PACKAGE / f"{name}.json").read_bytes()) for name in ("manifest", "codebook")
    )
    # An identifier has neither codes nor a range in the codebook, since its serial numbers say nothing.
    released = {column["name"] for column in codebook["columns"] if column["codes"] or column["range"]}
    names = {ours: theirs for ours, theirs in linkage.names.items() if theirs in released}
    stable = {names[ours]: ours for ours in linkage.stable if ours in names}
    treatment = _treatment(folder, release)
    their_mask = treatment.mask if treatment else {}
    levelled = {
        ours: theirs for ours, theirs in names.items() if theirs in their_mask and their_mask[theirs].makes_levels
    }
    walks = _crosswalks(levelled, linkage, (split, folder), columns, (mask, their_mask))

    def read_fit(own: Path) -> EarlierFit:
        file = recoded(read_compactly(own / JUDGED_ROWS, list(stable)), linkage.recodes).rename(stable).to_dict()
        for name in [name for name in linkage.rescalings if name in names]:
            amounts = read_compactly(own / JUDGED_ROWS, [names[name]]).to_series().alias(name)
            if amounts.dtype.is_numeric():  # masking may have put it into bands
                file[name] = rescaled(amounts, linkage.rescalings[name], columns)
        file = {
            name: mask_cells(cells, columns[name], mask[name]) if name in mask else cells
            for name, cells in file.items()
            if name not in levelled and (name not in mask or mask[name].groups or _holds_amounts(cells))
        }
        for name, walk in walks.items():
            file[name] = walk(read_compactly(own / JUDGED_ROWS, [names[name]]).to_series()).alias(name)
        members = read_pseudonyms(split).filter(was_in(home, release, linkage, own))
        return EarlierFit(pl.DataFrame(file), members, read_carried(own))

    return EarlierRelease(
        run=release.run,
        kind=stored_kind(manifest["kind"], release.is_partial),
        masking=release.masking,
        treatment=treatment and treatment.renamed(linkage.names),
        columns=set(names),
        fits=[read_fit(own) for own in fit_folders(folder)],
        updates=release.standing,
    )


def fit_folders(folder: Path) -> list[Path]:
    """In a run's folder: that of the released fit, and then each refit's."""
    return [folder, *sorted(folder.glob(f"{REFITS}/*"))]


def _holds_amounts(cells: pl.Series) -> bool:
    """An imputed release may have put them into bands, and an earlier spec may have read them as a category."""
    return cells.cast(pl.String).cast(pl.Float64, strict=False).null_count() == cells.null_count()


def _crosswalks(
    names: Names, linkage: Linkage, folders: tuple[Path, Path], columns: Columns, masks: tuple[Masks, Masks]
) -> dict[str, Callable[[pl.Series], pl.Series]]:
    """For the columns that the earlier file has in bands or groups. Each pair is ours, and then the earlier one's."""
    walks, rows = {}, np.flatnonzero(linkage.is_found)
    for name, theirs in names.items():
        ours = read_compactly(folders[0] / PEOPLE, [name]).to_series().gather(rows)
        before = read_compactly(folders[1] / PEOPLE, [theirs]).to_series().gather(linkage.places[rows])
        if name in masks[0]:
            ours = mask_cells(ours, columns[name], masks[0][name])
        if walk := crosswalk(mask_cells(before, columns[name], masks[1][theirs]), ours):
            walks[name] = walk
    return walks


def judged_spec(entry: Entry) -> Spec | None:
    """The entry's spec, if its file is still there and says the same."""
    with suppress(InputError):
        if spec_digest(spec := load_spec(entry.spec_file)) == entry.spec:
            return spec
    return None


def _treatment(folder: Path, release: Entry) -> Treatment | None:
    if (folder / Treatment.file_name).exists():
        return read_record(folder, Treatment)
    return (spec := judged_spec(release)) and Treatment.of(spec)
