// Sends 8 data bits, no parity and 1 stop bit.
// Latency: the start bit begins in the cycle after `valid` meets `ready`.
`default_nettype none

module stuckat_uart_tx #(
    parameter integer CLOCKS_PER_BIT = 104  // clock frequency / baud rate; at least 2
) (
    input  wire       clk,
    input  wire       rst,
    input  wire       valid,
    output wire       ready,
    input  wire [7:0] data,
    output wire       tx
);
    localparam TIMER_BITS = $clog2(CLOCKS_PER_BIT);
    localparam [31:0] LAST = CLOCKS_PER_BIT - 1;

    reg [8:0] inverted;  // so that the line is idle while the registers are still at their power-on 0
    reg [3:0] bits_left;
    reg [TIMER_BITS-1:0] timer;

    assign ready = bits_left == 4'd0;
    assign tx    = !inverted[0];

    always @(posedge clk)
        if (rst) begin
            inverted  <= 9'd0;
            bits_left <= 4'd0;
        end else if (ready) begin
            timer <= 0;
            if (valid) begin
                inverted  <= ~{data, 1'b0};
                bits_left <= 4'd10;
            end
        end else if (timer != LAST[TIMER_BITS-1:0]) timer <= timer + 1'b1;
        else begin
            timer     <= 0;
            inverted  <= inverted >> 1;
            bits_left <= bits_left - 4'd1;
        end
endmodule

`default_nettype wire
