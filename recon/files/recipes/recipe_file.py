"""The recipe file: a few lines of TOML. docs/recipes.md describes it."""

import tomllib
from dataclasses import replace
from pathlib import Path

import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError

from recon.errors import InputError
from recon.files.disk import AnyPath, reading, suffix_among, write_bytes
from recon.files.recipes.recipe import Recipe
from recon.files.rig_file import parse_toml
from recon.measure.filters import Filters
from recon.measure.levelling import Levelling
from recon.measure.plan import Measurement, Plan
from recon.measure.shapes import Line, Zone
from recon.measure.surface import Material
from recon.measure.tolerances import Tolerance
from recon.settings import Settings

FORMAT_VERSION = 1
LARGEST_BYTES = 100_000
_MOST_DOTS = 5000
_PER_UM, _PER_ML_PER_G = 1e6, 1e3


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Material(_Section):
    sample_index: float | None = None
    medium_index: float | None = None
    increment_ml_per_g: float | None = None


class _Roughness(_Section):
    s_filter_um: float | None = None
    l_filter_um: float | None = None


class _Measurement(_Section):
    name: str
    kind: str
    line: Line | None = None
    zone: Zone | None = None

    def built(self) -> Measurement:
        if not (shape := self.line or self.zone) or (self.line and self.zone):
            raise InputError(f"The measurement {self.name} needs either a line or a zone.")
        return Measurement(self.name, self.kind, shape)


class _File(_Section):
    format_version: int = FORMAT_VERSION
    name: str | None = None
    find: str = ""
    exports: tuple[str, ...] = ()
    solve: Settings = Settings()
    material: _Material = _Material()
    levelling: Levelling = Levelling()
    roughness: _Roughness = _Roughness()
    measurement: tuple[_Measurement, ...] = ()
    tolerance: tuple[Tolerance, ...] = ()


def _scaled(value: float | None, factor: float) -> float | None:
    """Rounded, so that a value comes back from the file as it went in."""
    return None if value is None else float(f"{value * factor:.12g}")


def _recipe(file: _File, name: str) -> Recipe:
    material = Material(file.material.sample_index, file.material.medium_index)
    if (increment := _scaled(file.material.increment_ml_per_g, 1 / _PER_ML_PER_G)) is not None:
        material = replace(material, increment_m3_per_kg=increment)
    filters = Filters(*(_scaled(one, 1 / _PER_UM) for _, one in file.roughness))
    measurements = tuple(one.built() for one in file.measurement)
    if len({one.name for one in measurements}) < len(measurements):
        raise InputError("Two measurements have the same name.")
    if "levelling" in file.model_fields_set and not file.levelling.zones:
        raise InputError("Levelling needs zones of bare substrate.")
    plan = Plan(file.levelling, material, measurements, file.find, (), file.tolerance, filters)
    return Recipe(file.name or name, file.solve, plan, file.exports)


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    where = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{where} is not a key of a recipe; check its spelling, and the section that it stands under."
    return f"{where}: {first['msg'].removeprefix('Value error, ').rstrip('.')}."


def read_recipe(path: AnyPath) -> Recipe:
    """A recipe without a name is named for its file."""
    path = Path(path)
    with reading(path, "a recipe"):
        if path.stat().st_size > LARGEST_BYTES:
            raise InputError(f"{path} is larger than {LARGEST_BYTES // 1000} kB, so it is not a recipe.")
        try:
            table = parse_toml(path.read_text(encoding="utf-8-sig"), _MOST_DOTS)
            if table.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
                raise InputError("Its format_version needs a newer release of DuoHolo.")
            return _recipe(_File.model_validate(table), path.stem)
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text; save it again with that encoding.") from error
        except tomllib.TOMLDecodeError as error:
            advice = "write numbers with a decimal point and no unit, and text in straight quotes"
            raise InputError(f"{path} is not valid TOML: {error}; {advice}.") from error
        except ValidationError as error:
            raise InputError(f"{path} cannot be used. {_fault(error)}") from error
        except InputError as error:
            raise InputError(f"{path} cannot be used. {error}") from error


def write_recipe(path: AnyPath, recipe: Recipe, *, overwrite: bool = False) -> None:
    """Only what differs from the defaults is written."""
    suffix_among(path, [".toml"], "a recipe")
    plan, material = recipe.plan, recipe.plan.material
    usual = material.increment_m3_per_kg == Material().increment_m3_per_kg
    file = _File(
        name=recipe.name,
        find=plan.find,
        exports=recipe.exports,
        solve=recipe.settings,
        material=_Material(
            sample_index=material.sample_index,
            medium_index=material.medium_index,
            increment_ml_per_g=None if usual else _scaled(material.increment_m3_per_kg, _PER_ML_PER_G),
        ),
        levelling=plan.levelling if plan.levelling.zones else Levelling(),
        roughness=_Roughness(
            s_filter_um=_scaled(plan.filters.s_m, _PER_UM), l_filter_um=_scaled(plan.filters.l_m, _PER_UM)
        ),
        measurement=tuple(
            _Measurement.model_validate(
                {
                    "name": one.name,
                    "kind": one.kind,
                    "line" if isinstance(one.shape, Line) else "zone": one.shape,
                }
            )
            for one in plan.measurements
        ),
        tolerance=plan.tolerances,
    )
    table = {"format_version": FORMAT_VERSION, **file.model_dump(mode="json", exclude_defaults=True)}
    write_bytes(path, tomli_w.dumps(table).encode(), overwrite=overwrite)
