# From the repository's root: micromamba create -f environment.yml (or conda env create)
# conda-forge gives Python and a CPU build of torch. The rest is listed in pyproject.toml.
name: vaxx
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu=2.13
  - pip
  - pip:
      - --editable .[flair,lab]
