// Multiplies, factors and diagonalises random matrices with Eigen.
#include <Eigen/Core>
#include <Eigen/LU>
#include <Eigen/SVD>

#include "workload.h"

using Eigen::Matrix4d;
using Eigen::MatrixXd;
using Eigen::VectorXd;

template <typename Matrix> static Matrix random_matrix(int rows, int columns) {
  Matrix matrix(rows, columns);
  for (int index = 0; index < matrix.size(); index++)
    matrix(index) = random_fraction() - 0.5;
  return matrix;
}

static void solve_large_system(int size) {
  MatrixXd root = random_matrix<MatrixXd>(size, size);
  MatrixXd matrix = root * root;
  VectorXd wanted = random_matrix<VectorXd>(size, 1);
  VectorXd solution = matrix.partialPivLu().solve(wanted);
  require((matrix * solution - wanted).norm() < 1e-5, "the solution solves the system");
  add_double_to_checksum(solution.sum());
}

static void decompose_small_matrix() {
  Matrix4d matrix = random_matrix<Matrix4d>(4, 4);
  Eigen::JacobiSVD<Matrix4d> svd(matrix, Eigen::ComputeFullU | Eigen::ComputeFullV);
  Matrix4d product = svd.matrixU() * svd.singularValues().asDiagonal() * svd.matrixV().transpose();
  require((product - matrix).norm() < 1e-9, "the factors multiply to the matrix");
  add_double_to_checksum(matrix.inverse().trace());
}

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  // Eigen picks its block sizes from the processor's caches, which would change the counts.
  Eigen::setCpuCacheSizes(32 << 10, 256 << 10, 8 << 20);
  for (int size = 60; size <= 240; size += 10)
    solve_large_system(size);
  for (int round = 0; round < 20000; round++)
    decompose_small_matrix();
  print_checksum();
}
