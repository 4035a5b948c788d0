# All that a student needs to work on a release: conda env create -f environment.yml
name: logitlab-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - ipywidgets
  - jupyterlab
  - matplotlib
  - numpy
  - pandas
  - scipy
