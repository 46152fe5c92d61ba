// SECDED over a whole row, in two halves that share nothing but the code: the check bits of `data`, and what a
// `syndrome` says. That is the XOR of the stored check bits and the computed ones.
// Data bit i has the i-th column that is no power of two. The top check bit makes the parity of every column odd.
// Latency: none. Python twin: stuckat.spec.redundancy.rows.RowCode.
`default_nettype none

module stuckat_row_code #(
    parameter integer WIDTH      = 64,  // of a row
    parameter integer CHECK_BITS = 8    // as many as SECDED needs for that
) (
    input  wire [WIDTH-1:0]      data,
    output wire [CHECK_BITS-1:0] checks,
    input  wire [CHECK_BITS-1:0] syndrome,
    output wire [WIDTH-1:0]      culprit,  // the data bit to invert, if any
    output wire [1:0]            flags     // {uncorrectable, corrected}
);
    localparam integer HAMMING_BITS = CHECK_BITS - 1;
    localparam [31:0] LAST_COLUMN = WIDTH + HAMMING_BITS;

    function [WIDTH-1:0] covered_by(input integer check);
        integer n, column;
        begin
            column = 2;
            for (n = 0; n < WIDTH; n = n + 1) begin
                column = column + ((column & (column + 1)) == 0 ? 2 : 1);
                covered_by[n] = check < HAMMING_BITS ? (column >> check) % 2 == 1 : ~^column;
            end
        end
    endfunction

    wire [CHECK_BITS*WIDTH-1:0] covered;

    genvar c;
    generate
        if (HAMMING_BITS != $clog2(WIDTH + $clog2(WIDTH + 1) + 1)) begin : g_bad
            stuckat_error_CHECK_BITS_does_not_suit_WIDTH refuse ();
        end

        for (c = 0; c < CHECK_BITS; c = c + 1) begin : g_check
            localparam [WIDTH-1:0] COVERED = covered_by(c);
            assign covered[c*WIDTH +: WIDTH] = COVERED;
            assign checks[c] = ^(data & COVERED);
        end
    endgenerate

    // The bit that every failed check covers, and no other check does.
    function [WIDTH-1:0] named_by(input [CHECK_BITS-1:0] failed, input [CHECK_BITS*WIDTH-1:0] all);
        integer n;
        begin
            named_by = {WIDTH{1'b1}};
            for (n = 0; n < CHECK_BITS; n = n + 1)
                named_by = named_by & (failed[n] ? all[n*WIDTH +: WIDTH] : ~all[n*WIDTH +: WIDTH]);
        end
    endfunction

    /* verilator lint_off CMPCONST */  // at some widths, every syndrome names a bit
    wire one_bad_bit = ^syndrome && {1'b0, syndrome[HAMMING_BITS-1:0]} <= LAST_COLUMN[HAMMING_BITS:0];
    /* verilator lint_on CMPCONST */

    assign culprit = named_by(syndrome, covered);
    assign flags   = {syndrome != 0 && !one_bad_bit, one_bad_bit};
endmodule

`default_nettype wire
