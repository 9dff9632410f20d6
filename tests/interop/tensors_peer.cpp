// Arrow C++'s side of test_tensors.py, as pyarrow cannot read or write sparse tensors.
// For each NAME.tensor it writes NAME.seen, the row-major cells that Arrow finds there, and
// NAME.again, its own serialization of the tensor.
#include <arrow/io/file.h>
#include <arrow/ipc/api.h>
#include <arrow/sparse_tensor.h>
#include <arrow/tensor.h>

#include <iostream>

namespace {

arrow::Status WriteCells(const arrow::Tensor &tensor, const std::string &path) {
    ARROW_ASSIGN_OR_RAISE(auto file, arrow::io::FileOutputStream::Open(path));
    for (int64_t cell = 0; cell < tensor.size(); cell++) {
        int64_t byte = 0, rest = cell;
        for (int axis = tensor.ndim(); axis-- > 0; rest /= tensor.shape()[axis])
            byte += rest % tensor.shape()[axis] * tensor.strides()[axis];
        ARROW_RETURN_NOT_OK(file->Write(tensor.raw_data() + byte, tensor.type()->byte_width()));
    }
    return file->Close();
}

// Arrow's reader takes the lengths of CSF's buffers for bytes, and its writer would then cut them
// short. This gives them their true sizes.
std::vector<std::shared_ptr<arrow::Tensor>>
Whole(std::vector<std::shared_ptr<arrow::Tensor>> levels) {
    for (auto &level : levels) {
        auto bytes =
            arrow::Buffer::Wrap(level->raw_data(), level->size() * level->type()->byte_width());
        level = std::make_shared<arrow::Tensor>(level->type(), bytes, level->shape());
    }
    return levels;
}

std::shared_ptr<arrow::SparseTensor> Writable(const std::shared_ptr<arrow::SparseTensor> &sparse) {
    auto index = std::dynamic_pointer_cast<arrow::SparseCSFIndex>(sparse->sparse_index());
    if (!index) return sparse;
    index = std::make_shared<arrow::SparseCSFIndex>(Whole(index->indptr()), Whole(index->indices()),
                                                    index->axis_order());
    return std::make_shared<arrow::SparseCSFTensor>(index, sparse->type(), sparse->data(),
                                                    sparse->shape(), sparse->dim_names());
}

arrow::Status Copy(const std::string &name) {
    ARROW_ASSIGN_OR_RAISE(auto input, arrow::io::ReadableFile::Open(name + ".tensor"));
    ARROW_ASSIGN_OR_RAISE(auto output, arrow::io::FileOutputStream::Open(name + ".again"));
    ARROW_ASSIGN_OR_RAISE(auto message, arrow::ipc::ReadMessage(input.get()));
    std::shared_ptr<arrow::Tensor> dense;
    int32_t head;
    int64_t body;
    if (message->type() == arrow::ipc::MessageType::TENSOR) {
        ARROW_ASSIGN_OR_RAISE(dense, arrow::ipc::ReadTensor(*message));
        ARROW_RETURN_NOT_OK(arrow::ipc::WriteTensor(*dense, output.get(), &head, &body));
    } else {
        ARROW_ASSIGN_OR_RAISE(auto sparse, arrow::ipc::ReadSparseTensor(*message));
        ARROW_ASSIGN_OR_RAISE(dense, sparse->ToTensor());
        ARROW_RETURN_NOT_OK(
            arrow::ipc::WriteSparseTensor(*Writable(sparse), output.get(), &head, &body));
    }
    return WriteCells(*dense, name + ".seen");
}

} // namespace

int main(int argc, char **argv) {
    int failures = 0;
    for (int i = 1; i < argc; i++) {
        arrow::Status status = Copy(argv[i]);
        if (!status.ok()) failures++, std::cerr << argv[i] << ": " << status << "\n";
    }
    return failures != 0;
}
