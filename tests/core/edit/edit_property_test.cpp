#include "core/edit/edits.h"
#include "core/edit/recipe.h"
#include "core/export/write/run.h"
#include "tests/core/test_tensors.h"

#include <map>
#include <random>

namespace wscope {
namespace {

using namespace test_files;

using Contents = std::map<std::string, std::string>;

/// Reads in uneven pieces, as the window does and an export does not.
std::string bytesInPieces(const TensorSource& source)
{
    std::string bytes(source.bytes(), '\0');
    for (std::uint64_t first = 0, count = 1; first < source.elements(); first += count++) {
        const ElementRange range{first, std::min(count, source.elements() - first)};
        source.read(range, std::as_writable_bytes(std::span(bytes))
                               .subspan(byteCount(source.dtype(), first), byteCount(source.dtype(), range.count)));
    }
    return bytes;
}

Contents contentsOf(const Checkpoint& checkpoint)
{
    Contents contents;
    for (const Tensor& tensor : checkpoint.tensors) {
        contents[tensor.key] =
            fmt::format("{} {} {}", nameOf(tensor.dtype()), formatIndex(tensor.shape()), bytesInPieces(*tensor.stored));
    }
    for (const PlainValue& value : checkpoint.values) {
        contents[value.key] = value.value.display(10'000);
    }
    return contents;
}

class RandomEdits {
public:
    explicit RandomEdits(unsigned seed) : m_random(seed) {}

    Edit next(const Checkpoint& checkpoint)
    {
        const Tensor& tensor = checkpoint.tensors[below(checkpoint.tensors.size())];
        const std::string& key = tensor.key;
        const Shape& shape = tensor.shape();
        const std::size_t axis = below(shape.size());
        const std::uint64_t length = shape.empty() ? 0 : shape[axis];
        const std::string fresh = fmt::format("n{}", below(1'000'000));
        Shape start;
        Shape sizes;
        for (const std::uint64_t size : shape) {
            start.push_back(below(size));
            sizes.push_back(below(size - start.back() + 1));
        }
        const std::vector<Edit> choices{
            edits::rename(key, key + fresh),
            edits::renameByRule(R"(bias\b=>)" + fresh),
            edits::remove({key}),
            edits::cast({key}, std::array{DType::Float16, DType::BFloat16, DType::Float64, DType::Float8E5M2,
                                          DType::Int32}[below(5)]),
            edits::transpose(key, axis, below(shape.size())),
            edits::reshape(key, {-1, static_cast<std::int64_t>(1 + below(3))}),
            edits::slice(key, axis, below(length), length - below(2)),
            edits::pad(key, axis, length + below(4), 3),
            edits::tie(fresh, key),
            edits::untie(key),
            edits::fill(key, start, sizes, below(4) == 0 ? "nan" : "-2"),
            edits::scale({key}, 0.37),
            edits::clamp({key}, -1, 1),
            edits::replaceNotFinite({key}, 5, 6, 7),
            edits::importTensor(fresh, corpusPath("npy-fortran/array.npy"), ""),
            edits::setValue("epoch", std::to_string(below(99))),
        };
        return choices[below(choices.size())];
    }

private:
    std::uint64_t below(std::uint64_t bound) { return bound == 0 ? 0 : m_random() % bound; }

    std::mt19937 m_random;
};

std::string save(const Checkpoint& checkpoint, const std::string& path)
{
    ExportOptions options = saveFormatOf(checkpoint).options;
    options.output = path;
    runExport(planExport(test_tensors::shared(checkpoint), options));
    return path;
}

TEST(AnySequenceOfEdits, SavesAsItShowsReplaysAlikeAndLeavesEarlierStatesWhole)
{
    const std::string path = corpusPath("pt-training-checkpoint/checkpoint.pth");

    for (unsigned seed = 0; seed < 12; ++seed) {
        SCOPED_TRACE(seed);
        RandomEdits random(seed);
        std::vector<Checkpoint> history{openCheckpoint(path)};
        std::vector<Contents> shown{contentsOf(history.back())};
        Recipe recipe;
        while (recipe.size() < 25) {
            const Edit edit = random.next(history.back());
            try {
                history.push_back(applyEdit(history.back(), edit));
                recipe.push_back(edit);
                shown.push_back(contentsOf(history.back()));
            } catch (const Error& refusal) {
                ASSERT_EQ(refusal.kind(), ErrorKind::Invalid) << refusal.what();
            }
        }
        const Sandbox sandbox;
        const std::string saved = save(history.back(), sandbox.path("out.pt"));
        EXPECT_EQ(contentsOf(openCheckpoint(saved)), contentsOf(history.back()));
        const Checkpoint replayed = applyRecipe(openCheckpoint(path), parseRecipe(recipeToJson(recipe), ""));
        EXPECT_TRUE(contentOf(save(replayed, sandbox.path("again/out.pt"))) == contentOf(saved));
        // Each undo must show what was on show at that step, although later states share its sources.
        while (!recipe.empty()) {
            history.pop_back();
            recipe.pop_back();
            EXPECT_EQ(contentsOf(history.back()), shown[recipe.size()]) << "undone to step " << recipe.size();
        }
    }
}

} // namespace
} // namespace wscope
