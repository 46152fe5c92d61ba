`ifndef BLOBS_SVH
`define BLOBS_SVH
`define WORD 8
`endif
