#include "core/formats/pytorch/pytorch.h"
#include "core/formats/pytorch/writer.h"
#include "core/formats/side_files/weight_files.h"

namespace wscope::pytorch {
namespace {

bool recognisesFile(const Candidate& candidate)
{
    if (candidate.zip()) {
        return TorchFile::isTorchArchive(*candidate.zip());
    }
    return TorchFile::isPickle(candidate.head()) || isTorchTar(candidate.head());
}

void readSavedFile(const Candidate& candidate, CheckpointBuilder& builder)
{
    TorchFile saved = candidate.zip() ? TorchFile(candidate.zip()) : TorchFile(candidate.file());
    read(saved, builder);
}

} // namespace

Format descriptor()
{
    return {
        .name = "pytorch",
        .extensions = {".pt", ".pth", ".pth.tar", ".pt.tar", ".bin", ".ckpt", ".pkl", ".pickle"},
        .abilities = {.hasOneMainFile = true},
        .fileReader = {recognisesFile, readSavedFile},
        .writers = {{.target = Target::PytorchFile,
                     .label = "PyTorch file",
                     .menuPlace = 20,
                     .layOut = layOutFile,
                     .reproduces = isOneFile}},
    };
}

} // namespace wscope::pytorch
