# make -C examples/embedding/fortran [ITIR=path/to/itir] [BUILD=folder] run
ITIR ?= itir
BUILD ?= ../../../out/fortran
FC = gfortran
override CXXFLAGS += -std=c++17 -O2 -march=native -fopenmp -fno-exceptions -fno-math-errno -ffp-contract=off
override FFLAGS += -std=f2018 -O2 -fopenmp

.PHONY: run
run: $(BUILD)/model
	$<

# The kernels need no C++ library, so the Fortran compiler links them as they are.
$(BUILD)/model: itir.f90 model.f90 $(BUILD)/diffusion.o $(BUILD)/divergence.o
	$(FC) $(FFLAGS) -J $(BUILD) $^ -o $@

$(BUILD)/%.cpp: ../../%.itir
	mkdir -p $(BUILD)
	$(ITIR) compile $< --emit cpp --layout column-major -o $@
