#include "core/kernels/eigenvalues.h"

#include "core/base/error.h"

// Eigen compiles slowly, so this is the only file that includes it.
#include <Eigen/Eigenvalues>

namespace wscope {

Eigensystem eigensystemOf(const double* matrix, std::size_t size, std::size_t rowStep, bool withVectors)
{
    using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    const auto side = static_cast<Eigen::Index>(size);
    const Eigen::Map<const Rows, 0, Eigen::OuterStride<>> given(matrix, side, side, static_cast<Eigen::Index>(rowStep));
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(given, withVectors ? Eigen::ComputeEigenvectors
                                                                                   : Eigen::EigenvaluesOnly);
    if (solver.info() != Eigen::Success) {
        throw Error(ErrorKind::Unsupported, "", "the singular values did not settle");
    }
    Eigensystem system{std::vector<double>(size), std::vector<double>(withVectors ? size * size : 0)};
    Eigen::Map<Eigen::VectorXd>(system.values.data(), side) = solver.eigenvalues().reverse();
    if (withVectors) {
        Eigen::Map<Rows>(system.vectors.data(), side, side) = solver.eigenvectors().rowwise().reverse();
    }
    return system;
}

} // namespace wscope
