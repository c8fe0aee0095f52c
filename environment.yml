# conda-forge's unpatched LLVM 19, in place of the `llvm` extra. Run from the checkout:
#   micromamba create -f environment.yml
name: mlir-testbench
channels:
  - conda-forge
dependencies:
  - python=3.12
  - mlir-python-bindings=19.1.7
  - scipy
  - pip
  - pip:
      - --editable .[test]
