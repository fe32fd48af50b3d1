"""The operator's named recipes, a file each in the settings folder."""

from pathlib import Path
from urllib.parse import quote, unquote

from app.folders import settings_folder
from recon.errors import InputError
from recon.files.recipes.recipe import Recipe
from recon.files.recipes.recipe_file import read_recipe, write_recipe

_PREFIX = "recipe-"  # keeps names such as CON clear of those that Windows reserves


def recipes_folder() -> Path:
    return settings_folder() / "recipes"


def recipe_file(name: str) -> Path:
    safe = "".join(letter if letter.isalnum() else quote(letter, " ") for letter in name)
    return recipes_folder() / f"{_PREFIX}{safe}.toml"


def recipe_names() -> list[str]:
    files = recipes_folder().glob(f"{_PREFIX}*.toml")
    return sorted((unquote(file.stem.removeprefix(_PREFIX)) for file in files), key=str.casefold)


def save_recipe(recipe: Recipe, *, overwrite: bool = False) -> Path:
    recipes_folder().mkdir(parents=True, exist_ok=True)
    write_recipe(path := recipe_file(recipe.name), recipe, overwrite=overwrite)
    return path


def load_recipe(name: str) -> Recipe:
    """Read the saved recipe of this name, or the file that it names if it ends in .toml."""
    if name in (names := recipe_names()):
        return read_recipe(recipe_file(name))
    if name.lower().endswith(".toml") or Path(name).is_file():
        return read_recipe(name)
    known = f"only {', '.join(names)}" if names else "and none has been saved yet"
    raise InputError(f"There is no recipe named {name}, {known}; a recipe's file ends in .toml.")
