/* Tensors as text. */
#ifndef TENSOR_TEXT_H
#define TENSOR_TEXT_H

#include "output.h"

/* One line of JSON. The tensor is dense and row-major. */
void put_tensor_json(output *out, const arrow_ipc_tensor *tensor);

/* Without the values: float32[row: 3, col: 4], coo with 5 entries */
void put_tensor_type(output *out, const arrow_ipc_tensor *tensor);

#endif
