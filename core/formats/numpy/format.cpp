#include "core/formats/numpy/numpy.h"
#include "core/formats/numpy/writer.h"
#include "core/formats/side_files/weight_files.h"

namespace wscope::numpy {
namespace {

bool isOneArray(const Checkpoint& checkpoint)
{
    return isOneFile(checkpoint) && checkpoint.tensors.size() == 1;
}

bool recognisesArchive(const Candidate& candidate)
{
    return candidate.zip() && isNpz(*candidate.zip());
}

void readArchive(const Candidate& candidate, CheckpointBuilder& builder)
{
    readNpz(*candidate.zip(), builder);
}

} // namespace

Format npyDescriptor()
{
    return {
        .name = "npy",
        .extensions = {".npy"},
        .fileReader = readerOfFiles<recognises, readNpy>(),
        .writers = {{.target = Target::NpyFile,
                     .label = "NumPy array",
                     .menuPlace = 30,
                     .layOut = layOutNpy,
                     .reproduces = isOneArray}},
    };
}

Format npzDescriptor()
{
    return {
        .name = "npz",
        .extensions = {".npz"},
        .fileReader = {recognisesArchive, readArchive},
        .writers = {{.target = Target::NpzFile,
                     .label = "NumPy archive",
                     .menuPlace = 40,
                     .layOut = layOutNpz,
                     .reproduces = isOneFile}},
    };
}

} // namespace wscope::numpy
