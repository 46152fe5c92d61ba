// Corrects one bad bit in a row and its check bits, and flags two.
// Latency: 1 cycle. Python twin: stuckat.spec.redundancy.rows.RowCode.decode.
`default_nettype none

module stuckat_row_decoder #(
    parameter integer WIDTH      = 64,  // of a row
    parameter integer CHECK_BITS = 8    // as many as SECDED needs for that
) (
    input  wire                  clk,
    input  wire [WIDTH-1:0]      data,
    input  wire [CHECK_BITS-1:0] checks,
    output wire [WIDTH-1:0]      corrected,
    output wire [1:0]            flags       // {uncorrectable, corrected}
);
    reg [WIDTH-1:0] late_data;
    reg [CHECK_BITS-1:0] syndrome;
    wire [CHECK_BITS-1:0] computed;
    wire [WIDTH-1:0] culprit;

    stuckat_row_code #(.WIDTH(WIDTH), .CHECK_BITS(CHECK_BITS)) code (
        .data(data), .checks(computed), .syndrome(syndrome), .culprit(culprit), .flags(flags)
    );

    always @(posedge clk) begin
        late_data <= data;
        syndrome  <= computed ^ checks;
    end

    assign corrected = late_data ^ culprit;
endmodule

`default_nettype wire
