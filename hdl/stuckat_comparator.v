// Compares a word of the design with the checker's, and tests itself whenever there is nothing to compare.
//
// In an idle cycle it compares a single 1 with zeros, and fails unless it sees the difference. The 1 walks through all
// bits, so a gate that can no longer report a difference is found within BITS idle cycles.
// Each side says for itself when its word is valid, and each rail of `fails` trusts one side. So a stuck `valid` fails
// too, and no single gate can silence both rails.
// Latency: none.
`default_nettype none

module stuckat_comparator #(
    parameter integer BITS = 16  // of a word, from 2
) (
    input  wire            clk,
    input  wire            rst,
    input  wire [1:0]      valid,  // the design's lowest, then the checker's
    input  wire [BITS-1:0] design_word,
    input  wire [BITS-1:0] checker_word,
    output wire [1:0]      fails
);
    reg [BITS-1:0] probe;

    always @(posedge clk)
        if (rst) probe <= 1;
        else if (!valid[0]) probe <= {probe[BITS-2:0], probe[BITS-1]};

    wire [BITS-1:0] left  = valid[0] ? design_word : probe;
    wire [BITS-1:0] right = checker_word & {BITS{valid[1]}};
    wire differs = left != right;

    assign fails = valid ^ {2{!differs}};
endmodule

`default_nettype wire
