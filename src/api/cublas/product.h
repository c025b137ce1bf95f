// The arithmetic of a Gemm.
#pragma once

#include <cstddef>

#include "api/cublas/gemm.h"

namespace gridlock::cublas {

// Throws Unsupported for a type that gridlock can't multiply.
std::size_t size_of(cudaDataType type);
double load(const void* element, cudaDataType type);

// Loads the host's BLAS, which takes a while. Throws Unsupported if there is none.
void require_blas();

// All pointers of `gemm` must be ones that the host can use. C's is null if it isn't to be read.
void multiply(const Gemm& gemm, double alpha, double beta);

}  // namespace gridlock::cublas
