- id: build
  run: make
